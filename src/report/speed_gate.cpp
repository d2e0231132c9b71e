#include "report/speed_gate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "report/groups.hpp"
#include "report/statistics.hpp"

namespace fp8bench {
namespace {

constexpr double kAssumedNoise = 0.02;   // between processes, where one baseline cannot show it
constexpr double kNoisePerSpread = 1.5;  // a few baselines do not reach the extremes of many
constexpr double kMeanLimitShare = 0.4;  // of the limit on one case
constexpr double kComputeBoundFlopsPerByte = 400;
constexpr std::size_t kLeastControls = 3;  // to speak for the whole machine

// What is known of one change in time. Ratios are current over baseline; over 1 is slower.
struct Evidence {
  double baseline_us = 0;
  double time = 1;
  double least_time = 1;  // the ends that the two medians' intervals allow
  double most_time = 1;
  double noise = kAssumedNoise;
  bool compute_bound = false;
  bool clock_known = false;
  std::optional<double> control;  // cuBLASLt's time, where it ran the same code
  double clock = 1;               // the length of an SM cycle
  double others = 1;              // the median control of the cases that are bound alike
};

struct Finding {
  Change change = Change::same;
  std::string reason;
  double machine = 1;  // the part of the time's ratio that is put down to the machine
};

std::string percent(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

double spread_of(const std::vector<double>& values) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return *most / *least - 1;
}

// The interval of a few samples is their whole range, which one outlier would stretch.
std::pair<double, double> interval_of(const TimeUs& time) {
  if (time.samples.size() < 3 || time.samples.size() > 8) return {time.low, time.high};
  std::vector<double> sorted = time.samples;
  std::sort(sorted.begin(), sorted.end());
  return {std::min(sorted[1], time.median), std::max(sorted[sorted.size() - 2], time.median)};
}

// The baseline of `linear` includes our own quantizer, so it would hide a slowdown of that.
bool is_control(const Measurement& baseline, const Measurement& current) {
  return baseline.cublaslt != nullptr && current.cublaslt != nullptr &&
         !is_baseline_kernel(current.row->kernel) &&
         baseline.report->tool.cublaslt == current.report->tool.cublaslt &&
         baseline.cublaslt->variant == current.cublaslt->variant &&
         text_field(*current.row, "op") != "linear";
}

Evidence evidence_of(const TimedPair& pair) {
  const Row& now = *pair.current.row;
  std::vector<double> times;
  std::vector<double> lows;
  std::vector<double> highs;
  std::vector<double> clocks;
  std::vector<double> over_control;
  for (const Measurement& baseline : pair.baselines) {
    const TimeUs& time = *baseline.row->time_us;
    const auto [low, high] = interval_of(time);
    times.push_back(time.median);
    lows.push_back(low);
    highs.push_back(high);
    if (baseline.row->sm_clock_mhz > 0) clocks.push_back(*baseline.row->sm_clock_mhz);
    if (is_control(baseline, pair.current))
      over_control.push_back(time.median / baseline.cublaslt->time_us->median);
  }
  const auto [low, high] = interval_of(*now.time_us);
  Evidence evidence{
      .baseline_us = median(times), .least_time = low / median(highs), .most_time = high / median(lows)};
  evidence.time = now.time_us->median / evidence.baseline_us;
  evidence.compute_bound = 1000 * now.tflops.value_or(0) > kComputeBoundFlopsPerByte * now.gbps.value_or(0);
  evidence.clock_known = !clocks.empty() && now.sm_clock_mhz > 0;
  if (evidence.clock_known) evidence.clock = median(clocks) / *now.sm_clock_mhz;
  if (!over_control.empty()) {
    const double paired_change =
        now.time_us->median / pair.current.cublaslt->time_us->median / median(over_control);
    evidence.control = evidence.time / paired_change;
  }
  if (times.size() > 1) {
    // What the control takes out is not noise.
    const bool all_controlled = over_control.size() == times.size();
    const double spread = std::min(spread_of(times), spread_of(all_controlled ? over_control : times));
    evidence.noise = std::max(kAssumedNoise / std::sqrt(times.size()), kNoisePerSpread * spread);
  }
  return evidence;
}

// A card at its power limit slows large GEMMs and spares small ones, so each kind speaks only for its own.
void add_other_controls(std::vector<Evidence>& all) {
  std::array<std::vector<double>, 2> controls;
  for (const Evidence& evidence : all) {
    if (evidence.control) controls[evidence.compute_bound ? 1 : 0].push_back(*evidence.control);
  }
  const auto typical = [](const std::vector<double>& ratios) {
    return ratios.size() < kLeastControls ? 1 : median(ratios);
  };
  const std::array others{typical(controls[0]), typical(controls[1])};
  for (Evidence& evidence : all) evidence.others = others[evidence.compute_bound ? 1 : 0];
}

std::string machine_state(const Evidence& evidence) {
  std::vector<std::string> facts{evidence.control ? "cuBLASLt " + percent(*evidence.control) : "no control"};
  if (!evidence.control && std::abs(evidence.others - 1) > 0.01)
    facts.push_back("cuBLASLt on other cases " + percent(evidence.others));
  if (evidence.clock_known && (!evidence.control || std::abs(evidence.clock - 1) > 0.005))
    facts.push_back("SM clock " + percent(1 / evidence.clock));
  return joined(facts, ", ");
}

// The best estimate of the machine's part. Only compute-bound kernels are known to follow the clock.
double likely_machine(const Evidence& evidence) {
  return evidence.control.value_or(evidence.compute_bound ? evidence.clock : 1);
}

// The most that the machine could have added. A control that hardly moved rules the clock out.
double slowest_machine(const Evidence& evidence) {
  if (!evidence.control) return std::max({1.0, evidence.clock, evidence.others});
  const bool control_moved = *evidence.control > 1 + kAssumedNoise;
  return std::max({1.0, *evidence.control, control_moved ? evidence.clock : 1});
}

Finding judge_rise(const Evidence& evidence, double limit) {
  const double likely = std::max(1.0, likely_machine(evidence));
  const double slowest = slowest_machine(evidence);
  const std::string state = machine_state(evidence);
  if (evidence.time / likely <= 1 + limit) return {Change::same, "slow machine: " + state, likely};
  if (evidence.time / slowest <= 1 + limit)
    return {Change::undecided, "may be a slow machine: " + state, slowest};
  if (evidence.time / slowest <= 1 + evidence.noise) {
    return {Change::undecided, fmt::format("within the noise between runs, {:.1f}%", 100 * evidence.noise),
            likely};
  }
  if (evidence.least_time / slowest <= 1 + std::min(limit, kAssumedNoise)) {
    return {Change::undecided, "the samples scatter too widely", likely};
  }
  return {Change::slower, "slow kernel: " + state, likely};
}

Finding judge(const Evidence& evidence, double limit) {
  if (evidence.time > 1 + limit) return judge_rise(evidence, limit);
  const double likely = likely_machine(evidence);
  const double margin = 1 + std::max(limit, evidence.noise);
  // A fast machine can hide a slow kernel, but a time that has not risen is too weak a reason to fail.
  const double agreed = std::max(likely, evidence.clock);
  if (evidence.compute_bound && evidence.least_time / agreed > margin) {
    return {Change::undecided, "a fast machine may hide a slow kernel: " + machine_state(evidence), agreed};
  }
  if (evidence.time * margin >= 1 || evidence.most_time >= 1) return {Change::same, "", likely};
  if (evidence.time / std::min(1.0, likely) * margin >= 1)
    return {Change::same, "fast machine: " + machine_state(evidence), likely};
  return {Change::faster, "", likely};
}

// Sums of logarithms over the gated rows.
class MeanTally {
 public:
  void add(const Evidence& evidence, const Finding& finding) {
    ++rows_;
    time_ += std::log(evidence.time);
    machine_ += std::log(likely_machine(evidence));
    // A row that could not be judged does not count against the kernels.
    const bool judged = finding.change != Change::undecided;
    slowest_ += std::log(judged ? evidence.control.value_or(slowest_machine(evidence)) : evidence.time);
    noise_ += evidence.noise;
  }

  [[nodiscard]] std::optional<MeanChange> verdict(double max_slowdown) const {
    if (rows_ == 0) return std::nullopt;
    const auto count = static_cast<double>(rows_);
    const double time = std::exp(time_ / count);
    const double machine = std::exp(machine_ / count);
    // The mean of a few cases is little steadier than one, and part of the noise is common to all.
    const double limit =
        std::max({kMeanLimitShare * max_slowdown, max_slowdown / std::sqrt(count), noise_ / count / 2});
    MeanChange mean{.rows = rows_, .time_ratio = time, .limit = limit};
    if (time > 1 + limit) {
      const auto [change, cause] = time / machine <= 1 + limit ? std::pair(Change::same, "slow machine")
                                   : time / std::exp(slowest_ / count) <= 1 + limit
                                       ? std::pair(Change::undecided, "may be a slow machine")
                                       : std::pair(Change::slower, "slow kernels");
      mean.change = change;
      mean.reason = fmt::format("{}: the controls and the clock account for {}", cause, percent(machine));
    } else if (std::max(time, time / machine) * (1 + limit) < 1) {
      mean.change = Change::faster;
    }
    return mean;
  }

 private:
  std::size_t rows_ = 0;
  double time_ = 0;
  double machine_ = 0;
  double slowest_ = 0;
  double noise_ = 0;
};

void record(RowChange& change, const Row& was, const Row& now, const Finding& finding) {
  change.change = finding.change;
  change.reason = finding.reason;
  if (finding.change == Change::same) {
    if (!change.gated) change.reason.clear();
    return;
  }
  std::vector<std::string> parts;
  if (!change.gated) {
    parts.emplace_back("informs only");
  } else if (!finding.reason.empty()) {
    parts.push_back(finding.reason);
  }
  if (was.variant != now.variant) {
    parts.push_back(change.gated ? fmt::format("variant {}, was {}", now.variant, was.variant)
                                 : "another algorithm");
  }
  change.reason = joined(parts, "; ");
}

}  // namespace

std::optional<MeanChange> judge_speeds(const std::vector<TimedPair>& pairs, double max_slowdown) {
  std::vector<Evidence> all;
  all.reserve(pairs.size());
  for (const TimedPair& pair : pairs) all.push_back(evidence_of(pair));
  add_other_controls(all);
  MeanTally tally;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const TimedPair& pair = pairs[index];
    const Evidence& evidence = all[index];
    const Finding finding = judge(evidence, max_slowdown);
    RowChange& change = *pair.change;
    change.baseline_us = evidence.baseline_us;
    change.current_us = pair.current.row->time_us->median;
    change.time_ratio = evidence.time;
    change.machine_ratio = finding.machine;
    change.noise = evidence.noise;
    if (change.change == Change::same)
      record(change, *pair.baselines.front().row, *pair.current.row, finding);
    if (change.gated) tally.add(evidence, finding);
  }
  return tally.verdict(max_slowdown);
}

}  // namespace fp8bench
