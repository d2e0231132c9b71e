// Whole messages over a socket between a worker and its parent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fp8bench {

// A worker's body uses send() and receive(); the rest serves Worker.
class Channel {
 public:
  // What a frame carries: a message, or how the body ended, with the text of its exception.
  enum class Tag : std::uint8_t { message, finished, input_error, failure };
  struct Frame {
    Tag tag = Tag::message;
    std::string text;
  };

  explicit Channel(int socket) : socket_(socket) {}  // takes ownership
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  // Sends any bytes. A message to a process that is gone is dropped.
  void send(std::string_view message, Tag tag = Tag::message);
  // Waits for the next message. Empty once the other side has finished.
  std::optional<std::string> receive();

  // The next frame, if all of it has arrived. Never waits.
  std::optional<Frame> try_receive();
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] int socket() const { return socket_; }

 private:
  std::optional<Frame> take_frame();

  int socket_;
  bool closed_ = false;
  std::string received_;
};

}  // namespace fp8bench
