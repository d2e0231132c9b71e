// What two reports show of a change in one time, and of the machine's part in it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "report/gate/gate.hpp"
#include "report/record/launching.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

inline constexpr double kAssumedNoise = 0.02;  // between processes, where one baseline cannot show it

// What noise and the machine together may excuse, on top of the limit. Identical runs at the power cap differ
// by up to this much.
inline constexpr double kMostExcused = 0.2;

inline double cap_over(double limit) { return (1 + limit) * (1 + kMostExcused); }

// A timed row, with the control of the same case and run.
struct Measurement {
  const Row* row = nullptr;
  const Row* control = nullptr;  // null where there is none with an undisturbed time
  const Report* report = nullptr;
};

// One kernel on one case.
struct TimedPair {
  std::vector<Measurement> baselines;  // not empty
  Measurement current;
  bool gated = true;            // false where its speed only informs
  RowChange* change = nullptr;  // receives the figures and the verdict
  bool raced = false;           // against its one baseline, in the same run
};

// Ratios are current over baseline; over 1 is slower.
struct SpeedEvidence {
  double baseline_us = 0;
  double current_us = 0;
  double time = 1;
  double least_time = 1;  // the ends that the two medians' intervals allow
  double most_time = 1;
  double over_fastest = 1;    // against the fastest baseline
  double baseline_range = 1;  // the slowest baseline over the fastest
  std::size_t baselines = 1;
  double noise = kAssumedNoise;
  bool raced = false;  // both times are of one race, so the machine has no part in the ratio
  bool compute_bound = false;
  bool clock_known = false;
  bool steady_differs = false;    // one side saw whole swings of the clock, and the other a single phase
  std::optional<double> control;  // cuBLASLt's time, where it ran the same code
  // The times that the reports' ceilings imply. Fixed kernels measure those, so they are about the machine
  // alone.
  double tensor_ceiling = 1;
  double memory_ceiling = 1;
  // The length of an SM cycle. It excuses nothing, since a kernel that draws more power lowers the clock
  // itself.
  double clock = 1;
  double others = 1;  // the median control of the cases that are bound alike
};

// The best estimate of the machine's part.
inline double likely_machine(const SpeedEvidence& evidence) {
  return evidence.control.value_or(evidence.compute_bound ? evidence.tensor_ceiling
                                                          : evidence.memory_ceiling);
}

// For each pair, all of whose rows have a time for `way`.
std::vector<SpeedEvidence> speed_evidence(const std::vector<TimedPair>& pairs, Launching way);

// Of two cuBLASLt variants. A name may leave out the settings from `_reduction` or `_inner` on.
bool same_algorithm(std::string_view first, std::string_view second);

}  // namespace fp8bench
