// Runs a function in a child process, where a CUDA fault, a crash or a hang cannot take the parent along.
// The child is a plain fork, so the function sees all of the parent's data. For that to be safe, the parent
// never initializes CUDA and has no other threads when it starts a worker.
#pragma once

#include <sys/types.h>

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/worker/channel.hpp"

namespace fp8bench {

inline constexpr double kNoTimeLimit = std::numeric_limits<double>::infinity();

class Worker {
 public:
  // The worker dies with its parent. What it prints goes to standard error.
  explicit Worker(const std::function<void(Channel&)>& body, double time_limit_s = kNoTimeLimit);
  ~Worker();  // kills it
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // The worker times out this long from now; messages do not extend it. Time for which the parent itself is
  // suspended or busy does not count.
  void set_time_limit(double seconds);

  // False once its last event has been returned.
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  friend WorkerEvent next_event(const std::vector<Worker*>& workers, double max_wait_s);

  std::optional<WorkerEvent> poll();
  void update_state();
  void kill();

  std::unique_ptr<Channel> channel_;
  pid_t pid_ = 0;
  bool running_ = true;
  bool stopped_ = false;
  bool killed_ = false;
  std::optional<WorkerEvent> ending_;  // as the worker itself told it
  std::optional<int> wait_status_;     // set once the process is reaped
  double time_limit_s_ = kNoTimeLimit;
  double deadline_s_ = kNoTimeLimit;
};

// Waits for the next event of any running worker. A signal kills the workers: the messages that they had
// sent are still returned, and then `interrupted`.
WorkerEvent next_event(const std::vector<Worker*>& workers, double max_wait_s = kNoTimeLimit);

// While one exists, call_in_worker() and sweeps do their work in this process, with no time limit. It is for
// a caller that may have initialized CUDA, which a fork could not use.
class WithoutWorkers {
 public:
  WithoutWorkers() { exists_ = true; }
  ~WithoutWorkers() { exists_ = false; }
  WithoutWorkers(const WithoutWorkers&) = delete;
  WithoutWorkers& operator=(const WithoutWorkers&) = delete;

  static bool exists() { return exists_; }

 private:
  static inline bool exists_ = false;
};

// Calls `function` in a worker and returns its result. Throws InputError where it did, and CannotRun for any
// other exception, a crash, a hang or a signal. This process calls `meanwhile`, if it is given, before it
// waits.
std::string call_in_worker(const std::function<std::string()>& function, double time_limit_s,
                           const std::function<void()>& meanwhile = {});

}  // namespace fp8bench
