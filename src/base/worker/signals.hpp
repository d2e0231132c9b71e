// Lets a long command save its work when it is told to stop.
#pragma once

namespace fp8bench {

// While one exists, SIGINT, SIGTERM and SIGHUP do not end the process: they are noted, and waiting for a
// worker returns `interrupted`. A signal that the process was started to ignore (by nohup) stays ignored.
class SignalCatcher {
 public:
  SignalCatcher();
  ~SignalCatcher();
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;
};

// The first signal that the current catcher noted, or 0.
int caught_signal();

// As if SIGINT had been caught, for a caller that handles signals itself. Any thread may call it.
void ask_to_stop();

// Undoes the catcher. A new worker calls it, so that signals end it.
void release_signals();

bool is_stop_signal(int number);

}  // namespace fp8bench
