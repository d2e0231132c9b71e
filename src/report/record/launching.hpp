// The two ways in which our kernels and all layers are timed, and a row's figures for each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/record/record.hpp"

namespace fp8bench {

// A row that is timed in only one way saves its figures under the chained ones' keys.
enum class Launching : std::uint8_t { alone, chained };

constexpr const char* word_for(Launching way) { return way == Launching::alone ? "alone" : "chained"; }

inline constexpr const char* kLaunchingLegend =
    "Alone, a kernel starts after the one before it has ended. Chained, it overlaps a copy of itself.";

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

// cuBLASLt and plug-ins are launched plainly, so outside a layer their one figure serves for both.
inline bool has_own_figures(const Row& row, Launching way) {
  return way == Launching::alone && (row.is_ours() || row.time_alone_us);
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

// The time that is shown and compared: the time alone, or else the only one that the row has.
inline const std::optional<TimeUs>& leading_time(const Row& row) {
  return row.time_alone_us ? row.time_alone_us : row.time_us;
}

inline std::optional<double> leading_us(const Row& row) {
  return leading_time(row) ? std::optional(leading_time(row)->median) : std::nullopt;
}

inline const std::string& leading_variant(const Row& row) {
  return row.time_alone_us ? row.variant_alone : row.variant;
}

// A row saves the rates and the roofline share of `time_us`.
inline std::optional<double> leading_rate(const Row& row, std::optional<double> Row::*rate) {
  if (!(row.*rate) || !row.time_us || !(leading_us(row) > 0)) return std::nullopt;
  return *(row.*rate) * (row.time_us->median / *leading_us(row));
}

// Absent unless the row has a time alone as well.
inline std::optional<double> chained_us(const Row& row) {
  return row.time_alone_us ? median_us(row, Launching::chained) : std::nullopt;
}

}  // namespace fp8bench
