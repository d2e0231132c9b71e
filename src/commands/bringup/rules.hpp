// Decides from a record's facts whether each GPU, and the node, is healthy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

using Baseline = std::vector<SpeedGroup>;

// Replaces the checks of the node and of each GPU, and its list of what was not tested.
void apply_rules(NodeReport& report, const std::optional<Baseline>& baseline);

// The same for a saved report, whose checks may follow older rules. Those that need more than its readings,
// such as a baseline, stay as they are.
void judge_again(NodeReport& report);

// The worst of the checks. An unknown counter gives WARN.
Grade grade_of(const std::vector<Check>& checks);
Grade grade_of(const NodeReport& report);

// The details of the checks that keep the grade from PASS, the worst first.
std::vector<std::string> reasons_of(const std::vector<Check>& checks);

}  // namespace fp8bench::bringup
