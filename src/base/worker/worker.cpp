#include "base/worker/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/worker/signals.hpp"

namespace fp8bench {
namespace {

using Kind = WorkerEvent::Kind;

// Waiting goes in slices, which bounds the delay of a signal that arrives just before one.
constexpr double kSliceS = 0.05;
// A longer gap between two looks at the clock means that the parent was suspended, and most likely its
// workers too.
constexpr double kLongestGapS = 0.5;
// A process that is stuck in the driver may never die. It is left behind after this long.
constexpr int kReapPatienceMs = 5000;
// A signal to a whole job may reach a worker this long before it reaches the parent.
constexpr int kSignalSpreadMs = 200;

template <class Condition>
void wait_until(Condition condition, int patience_ms) {
  for (int waited_ms = 0; waited_ms < patience_ms && !condition(); ++waited_ms) usleep(1000);
}

[[noreturn]] void run_body(const std::function<void(Channel&)>& body, Channel& channel, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  release_signals();
  dup2(STDERR_FILENO, STDOUT_FILENO);
  try {
    body(channel);
    channel.send("", Kind::finished);
    std::exit(0);  // not _exit: profilers write their data in exit handlers
  } catch (const InputError& error) {
    channel.send(error.what(), Kind::bad_input);
  } catch (const std::bad_alloc&) {
    channel.send("out of host memory", Kind::failed);
  } catch (const std::exception& error) {
    channel.send(error.what(), Kind::failed);
  } catch (...) {
    channel.send("an exception of unknown type", Kind::failed);
  }
  _exit(1);
}

std::string describe_death(int status) {
  if (WIFEXITED(status)) return fmt::format("the worker process exited with status {}", WEXITSTATUS(status));
  return fmt::format("the worker process was killed by signal {} ({})", WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
}

// A clock that all but stands still while nobody looks at it, as when Ctrl-Z suspends the whole job.
double watched_seconds() {
  static double last_look_s = steady_seconds();
  static double watched_s = 0;
  const double now_s = steady_seconds();
  watched_s += std::min(now_s - std::exchange(last_look_s, now_s), kLongestGapS);
  return watched_s;
}

}  // namespace

Worker::Worker(const std::function<void(Channel&)>& body, double time_limit_s) {
  set_time_limit(time_limit_s);
  const auto cannot_start = [] {
    return CannotRun(fmt::format("cannot start a worker process: {}", std::strerror(errno)));
  };
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) throw cannot_start();
  channel_ = std::make_unique<Channel>(sockets[0]);
  Channel workers_end(sockets[1]);
  std::signal(SIGCHLD, SIG_DFL);  // if it was inherited as ignored, no exit status would be kept
  std::fflush(nullptr);           // or the child would print the buffered text again
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw cannot_start();
  if (pid_ == 0) {
    channel_.reset();
    run_body(body, workers_end, parent);
  }
}

Worker::~Worker() {
  if (!wait_status_ && !killed_) kill();
}

void Worker::set_time_limit(double seconds) {
  time_limit_s_ = seconds;
  deadline_s_ = watched_seconds() + seconds;
}

void Worker::update_state() {
  int status = 0;
  while (!wait_status_ && waitpid(pid_, &status, WNOHANG | WUNTRACED | WCONTINUED) == pid_) {
    if (WIFEXITED(status) || WIFSIGNALED(status)) {
      wait_status_ = status;
    } else {
      stopped_ = WIFSTOPPED(status);
    }
  }
}

void Worker::kill() {
  killed_ = true;
  ::kill(pid_, SIGKILL);
  const auto reaped = [this] {
    update_state();
    return wait_status_.has_value();
  };
  wait_until(reaped, kReapPatienceMs);
}

std::optional<WorkerEvent> Worker::poll() {
  // A worker is ended before its socket is read, so that all that it sent comes before its last event, and so
  // that an endless stream of messages holds off neither a time limit nor a signal.
  update_state();
  if (!wait_status_ && !killed_ && (watched_seconds() >= deadline_s_ || caught_signal() != 0)) kill();
  while (std::optional<WorkerEvent> event = channel_->try_receive()) {
    if (event->kind == Kind::message) return event;
    ending_ = std::move(event);
  }
  if (!wait_status_ && !killed_) return std::nullopt;
  if (wait_status_ && WIFSIGNALED(*wait_status_) && is_stop_signal(WTERMSIG(*wait_status_))) {
    wait_until(caught_signal, kSignalSpreadMs);
  }
  if (!ending_ && caught_signal() != 0) return std::nullopt;
  running_ = false;
  if (ending_) return ending_;
  if (wait_status_ && !killed_) return WorkerEvent{Kind::died, describe_death(*wait_status_)};
  const char* silence = stopped_ ? "was stopped and did not go on" : "gave no answer";
  return WorkerEvent{Kind::timed_out,
                     fmt::format("the worker process {} within {:g} s", silence, time_limit_s_)};
}

WorkerEvent next_event(const std::vector<Worker*>& workers, double max_wait_s) {
  static std::size_t turn = 0;  // so that a busy worker starves no other
  const double end_s = watched_seconds() + max_wait_s;
  while (true) {
    std::vector<pollfd> sockets;
    double wake_s = std::min(watched_seconds() + kSliceS, end_s);
    ++turn;
    for (std::size_t step = 0; step < workers.size(); ++step) {
      const std::size_t index = (turn + step) % workers.size();
      Worker& worker = *workers[index];
      if (!worker.running()) continue;
      if (std::optional<WorkerEvent> event = worker.poll()) {
        return {event->kind, std::move(event->text), index};
      }
      // A closed socket is always readable, and its process is about to end.
      const bool closed = worker.channel_->closed();
      sockets.push_back({.fd = closed ? -1 : worker.channel_->socket(), .events = POLLIN});
      wake_s = std::min(wake_s, closed ? 0 : worker.deadline_s_);
    }
    if (caught_signal() != 0) return {Kind::interrupted, fmt::format("ended by signal {}", caught_signal())};
    if (sockets.empty() || watched_seconds() >= end_s) return {Kind::idle};
    ::poll(sockets.data(), sockets.size(),
           static_cast<int>(std::max((wake_s - watched_seconds()) * 1000, 1.0)));
  }
}

std::string call_in_worker(const std::function<std::string()>& function, double time_limit_s,
                           const std::function<void()>& meanwhile) {
  if (WithoutWorkers::exists()) {
    if (meanwhile) meanwhile();
    return function();
  }
  Worker worker([&](Channel& channel) { channel.send(function()); }, time_limit_s);
  if (meanwhile) meanwhile();
  WorkerEvent event = next_event({&worker});
  if (event.kind == Kind::bad_input) throw InputError(event.text);
  if (event.kind != Kind::message) throw CannotRun(event.text);
  next_event({&worker});  // lets it end in good order
  return std::move(event.text);
}

}  // namespace fp8bench
