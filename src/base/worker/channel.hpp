// Whole messages over a socket from a worker to its parent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fp8bench {

struct WorkerEvent {
  enum class Kind : std::uint8_t {
    message,  // `text` is what the worker sent
    // A worker's last event, after all of its messages. Its process is then gone.
    finished,   // the body returned
    bad_input,  // the body threw InputError; `text` is its message
    failed,     // the body threw something else; `text` is its message
    died,       // `text` is such as "the worker process was killed by signal 9 (Killed)"
    timed_out,  // it hung or was stopped, and has been killed; `text` says which
    // Of no worker in particular.
    interrupted,  // see worker/signals.hpp
    idle,         // `max_wait_s` has passed, or no worker is running
  };

  Kind kind = Kind::idle;
  std::string text;
  std::size_t worker = 0;  // its place in the list that was waited on
};

// A worker's body uses send(); the rest serves Worker.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}  // takes ownership
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  // Sends any bytes. A message to a process that is gone is dropped.
  void send(std::string_view message, WorkerEvent::Kind kind = WorkerEvent::Kind::message);

  // The next frame, if all of it has arrived. Never waits.
  std::optional<WorkerEvent> try_receive();
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] int socket() const { return socket_; }

 private:
  std::optional<WorkerEvent> take_frame();

  int socket_;
  bool closed_ = false;
  std::string received_;
};

}  // namespace fp8bench
