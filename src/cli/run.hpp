// The decision at the end of `run`.
#pragma once

#include "cli/command.hpp"
#include "cli/output.hpp"

namespace fp8bench {

// A wrong result or a regression outranks a signal (0 for none), which outranks the rest.
inline int run_exit_code(Ruling ruling, int signal, bool outputs_written) {
  if (ruling == Ruling::failed) return exit_code::kFailed;
  if (signal != 0) return exit_code::kSignalBase + signal;
  return outputs_written ? exit_code_of(ruling) : exit_code::kCannotRun;
}

}  // namespace fp8bench
