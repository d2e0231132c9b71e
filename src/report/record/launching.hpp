// The two ways in which our GEMM and all layers are timed, and a row's figures for each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/record/record.hpp"

namespace fp8bench {

// A row that is timed in only one way keeps its figures under `chained`.
enum class Launching : std::uint8_t { alone, chained };

constexpr const char* word_for(Launching way) { return way == Launching::alone ? "alone" : "chained"; }

inline constexpr const char* kLaunchingLegend =
    "Alone: overlapping no earlier launch. Chained: overlapping a copy of itself.";

// With dependent launch off, the two are one.
inline bool timed_both_ways(const Report& report) {
  return report.timing && report.timing->dependent_launch &&
         std::any_of(report.rows.begin(), report.rows.end(),
                     [](const Row& row) { return row.time_alone_us.has_value(); });
}

// In the order in which they are shown.
inline std::vector<Launching> launchings_of(const Report& report) {
  if (timed_both_ways(report)) return {Launching::alone, Launching::chained};
  return {Launching::chained};
}

// cuBLASLt uses no dependent launch between calls, so outside a layer its one figure serves for both.
inline bool has_own_figures(const Row& row, Launching way) {
  return way == Launching::alone && (!row.is_library() || row.time_alone_us);
}

inline const std::optional<TimeUs>& time_of(const Row& row, Launching way) {
  return has_own_figures(row, way) ? row.time_alone_us : row.time_us;
}

inline std::optional<double> median_us(const Row& row, Launching way) {
  const std::optional<TimeUs>& time = time_of(row, way);
  return time ? std::optional(time->median) : std::nullopt;
}

inline std::optional<double> speedup_of(const Row& row, Launching way) {
  return has_own_figures(row, way) ? row.speedup_alone : row.speedup;
}

inline const std::string& variant_of(const Row& row, Launching way) {
  return has_own_figures(row, way) ? row.variant_alone : row.variant;
}

}  // namespace fp8bench
