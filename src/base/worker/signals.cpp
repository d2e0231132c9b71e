#include "base/worker/signals.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace fp8bench {
namespace {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> first_signal = 0;

void note_signal(int number) {
  if (first_signal == 0) first_signal = number;
}

void replace_handler(int number, void (*from)(int), void (*to)(int)) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  if (action.sa_handler != from) return;
  action.sa_handler = to;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

}  // namespace

SignalCatcher::SignalCatcher() {
  for (const int number : kStopSignals) replace_handler(number, SIG_DFL, note_signal);
  // A shell starts background jobs with SIGINT ignored, yet `kill -INT` should still stop them.
  replace_handler(SIGINT, SIG_IGN, note_signal);
}

SignalCatcher::~SignalCatcher() { release_signals(); }

int caught_signal() { return first_signal; }

void ask_to_stop() { note_signal(SIGINT); }

void release_signals() {
  for (const int number : kStopSignals) replace_handler(number, note_signal, SIG_DFL);
  first_signal = 0;
}

bool is_stop_signal(int number) {
  return std::find(kStopSignals.begin(), kStopSignals.end(), number) != kStopSignals.end();
}

}  // namespace fp8bench
