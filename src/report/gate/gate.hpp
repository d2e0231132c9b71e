// The regression gate: pure functions of reports. docs/ci.md states the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/core/names.hpp"
#include "report/record/record.hpp"
#include "report/record/ruling.hpp"

namespace fp8bench {

struct GateOptions {
  double max_slowdown = 0.05;   // of each case, as a share of its time
  bool force = false;           // judge reports that are not comparable
  bool strict = false;          // an undecided case leaves the whole comparison undecided
  bool allow_declined = false;  // under `strict`, the skips that plug-ins asked for
  std::string versus;           // in a race, the contender of the same run that stands in for a baseline

  [[nodiscard]] bool is_race() const { return !versus.empty(); }
};

// From the most to the least urgent. Reports call `added` "new".
enum class Change : std::uint8_t { wrong, less_accurate, slower, missing, undecided, faster, added, same };

constexpr auto names_of(Change /*tag*/) {
  using enum Change;
  return named<Change>({{wrong, "wrong"},
                        {less_accurate, "less accurate"},
                        {slower, "slower"},
                        {missing, "missing"},
                        {undecided, "undecided"},
                        {faster, "faster"},
                        {added, "new"},
                        {same, "same"}});
}

constexpr bool is_regression(Change change) { return change <= Change::missing; }

// One kernel on one case. Ratios are current over baseline.
struct RowChange {
  std::string id;
  std::string kernel;
  Change change = Change::same;
  std::string reason;
  bool gated = true;  // false where it only informs, as cuBLASLt's speed does beside other contenders
  std::optional<double> baseline_us;
  std::optional<double> current_us;
  std::optional<double> time_ratio;
  std::optional<double> machine_ratio;  // the part of time_ratio that the machine's state can explain
  std::optional<double> noise;          // the share by which this case's time may move between runs
  std::optional<double> baseline_alone_us;
  std::optional<double> current_alone_us;
  std::optional<double> time_alone_ratio;
  bool also_slower = false;  // as well as less accurate
  bool blocking = false;     // undecided, and so far in doubt that the comparison cannot pass
  bool disturbed = false;    // in the current report
};

// The geometric mean over the gated rows that both sides timed.
struct MeanChange {
  Change change = Change::same;
  std::string reason;
  std::size_t rows = 0;
  double time_ratio = 1;
  double limit = 0;
};

struct Comparison {
  GateOptions options;
  std::vector<std::string> differences;  // why the reports are not comparable
  std::vector<std::string> notes;
  std::vector<RowChange> changes;  // in the current report's order, then the missing
  std::vector<std::string> baseline_commits;
  std::optional<MeanChange> mean;
  std::optional<MeanChange> mean_alone;
  Ruling ruling = Ruling::passed;
  std::string reason;  // unless it passed
};

// Of the rows that can fail the gate. One that is both less accurate and slower counts as each.
std::size_t count_changes(const Comparison& comparison, Change change);

// Drops the baselines of other GPU models than `device`, unless that would leave none.
void take_matching_baselines(std::vector<Report>& baselines, const DeviceInfo& device);

// Why speeds could not be compared. It reads no rows of `current`, so a run can ask before it starts.
std::vector<std::string> setup_differences(const std::vector<Report>& baselines, const Report& current);

// `baselines` are one or more runs of one build. Cases that the current report's filters or shard leave out
// are not missing.
Comparison compare_reports(const std::vector<Report>& baselines, const Report& current,
                           const GateOptions& options);

}  // namespace fp8bench
