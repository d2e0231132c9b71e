// A Python program that runs a sweep in its own process.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/cli/command.hpp"

namespace fp8bench {

struct Caller {
  std::optional<std::string> config_text;
  std::vector<std::string> contenders;  // the names of its objects
  std::string command;                  // its call, as Python would take it
  std::function<void(const std::string&)> show_progress;

  // What `run` leaves here, in place of printing.
  std::string report;  // as JSON
  std::string loss;    // why the GPU was lost, if it was
};

// `caller` must outlive the command.
Command run_command_for(Caller* caller);

}  // namespace fp8bench
