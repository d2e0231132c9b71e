// Bring-up reports, fleet views and baselines as JSON text. Readers throw InputError, which `source` opens.
#pragma once

#include <string>
#include <string_view>

#include "commands/bringup/fleet.hpp"
#include "commands/bringup/record.hpp"
#include "commands/bringup/rules.hpp"
#include "report/record/json.hpp"

namespace fp8bench::bringup {

inline constexpr std::string_view kNodeKind = "bringup";
inline constexpr std::string_view kFleetKind = "fleet";
inline constexpr std::string_view kBaselineKind = "bringup-baseline";

std::string to_json(const NodeReport& report);
std::string to_json(const GpuRecord& gpu);
std::string to_json(const Fleet& fleet);
std::string to_json(const Baseline& baseline);

NodeReport node_from_json(std::string_view text, const std::string& source);
GpuRecord gpu_from_json(std::string_view text);
Fleet fleet_from_json(std::string_view text, const std::string& source);

// From a baseline, a fleet view, or one node's report. It is never empty.
Baseline baseline_from(const SavedReport& saved);

}  // namespace fp8bench::bringup
