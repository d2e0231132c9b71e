// Every command, in the order of the help. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "commands/cli/command.hpp"

namespace fp8bench {

Command run_command();
Command plan_command();
Command advise_command();
Command check_command();
Command compare_command();
Command trend_command();
Command report_command();
Command bringup_command();
Command fleet_command();
Command probe_command();
Command info_command();

inline std::vector<Command> all_commands() {
  return {
      run_command(),     plan_command(),  advise_command(), check_command(),
      compare_command(), trend_command(), report_command(), bringup_command(),
      fleet_command(),   probe_command(), info_command(),
  };
}

}  // namespace fp8bench
