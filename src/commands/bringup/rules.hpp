// Decides from a record's facts whether each GPU, and the node, is healthy.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

using Baseline = std::vector<SpeedGroup>;

inline constexpr std::array kNotTested{"NVLink", "PCIe", "the whole memory (about 2 GB of it is used)"};

// Replaces the checks of the node and of each GPU.
void apply_rules(NodeReport& report, const std::optional<Baseline>& baseline);

// The same for a saved report, whose checks may follow older rules. Those that need more than its readings,
// such as a baseline, stay as they are.
void judge_again(NodeReport& report);

bool gave_wrong_bits(const GpuRecord& gpu);

// The worst of the checks. An unknown counter gives WARN.
Grade grade_of(const std::vector<Check>& checks);
Grade grade_of(const NodeReport& report);

// The details of the checks that keep the grade from PASS, the worst first.
std::vector<std::string> reasons_of(const std::vector<Check>& checks);

}  // namespace fp8bench::bringup
