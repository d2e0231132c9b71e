// Fills a report: runs its cases, shows progress, saves as it goes, and measures suspected slowdowns again.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "bench/sweep/supervisor.hpp"
#include "report/gate/gate.hpp"

namespace fp8bench {

struct Sweep {
  std::vector<const Case*> cases;
  Bench bench;
  std::optional<std::filesystem::path> save_path;
  std::vector<Report> baselines;
  GateOptions gate;
  std::function<void(const std::string&)> show_progress;  // in place of a line on the terminal
};

// Runs the cases for which `report` has no rows yet. A signal or the loss of the device ends it early, with
// the report marked incomplete. The caller makes the last save. Returns why the device was lost, if it was.
std::string run_sweep(const Sweep& sweep, Report& report);

}  // namespace fp8bench
