#include "report/gate/speed_gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/text/text.hpp"

namespace fp8bench {
namespace {

constexpr double kMeanLimitShare = 0.4;  // of the limit on one case

struct Finding {
  Change change = Change::same;
  std::string reason;
  double machine = 1;  // the part of the time's ratio that is put down to the machine
  bool blocking = false;
};

std::string percent(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string interval_text(const SpeedEvidence& evidence) {
  return fmt::format("95% interval {} to {}", percent(evidence.least_time), percent(evidence.most_time));
}

std::string machine_state(const SpeedEvidence& evidence) {
  std::vector<std::string> facts{evidence.control ? "cuBLASLt " + percent(*evidence.control) : "no control"};
  if (!evidence.control && std::abs(evidence.others - 1) > 0.01)
    facts.push_back("cuBLASLt on other cases " + percent(evidence.others));
  for (const auto& [name, slowing] :
       {std::pair("FP8 ceiling ", evidence.tensor_ceiling), {"memory ceiling ", evidence.memory_ceiling}}) {
    if (slowing != 1) facts.push_back(name + percent(1 / slowing));
  }
  if (evidence.clock_known && (!evidence.control || std::abs(evidence.clock - 1) > 0.005))
    facts.push_back("SM clock " + percent(1 / evidence.clock));
  return joined(facts, ", ");
}

// The most that the machine could have added. A control that hardly moved rules the ceilings out.
double slowest_machine(const SpeedEvidence& evidence) {
  const double ceilings = std::max({1.0, evidence.tensor_ceiling, evidence.memory_ceiling});
  if (!evidence.control) return std::max(ceilings, evidence.others);
  const bool control_moved = *evidence.control > 1 + kAssumedNoise;
  return std::max(*evidence.control, control_moved ? ceilings : 1);
}

Finding judge_rise(const SpeedEvidence& evidence, double limit) {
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
  if (evidence.steady_differs && evidence.time <= cap_over(limit))
    return {Change::undecided, "only one side was timed over whole swings of the clock", likely};
  return {Change::slower, evidence.raced ? interval_text(evidence) : "slow kernel: " + state, likely};
}

// Two baselines that disagree leave open which is right, and the verdict may depend on that.
bool hangs_on_one_baseline(const SpeedEvidence& evidence, double limit) {
  return evidence.baselines == 2 && evidence.baseline_range > 1 + limit &&
         evidence.over_fastest / slowest_machine(evidence) > 1 + limit &&
         evidence.over_fastest / evidence.baseline_range <= 1 + limit;
}

Finding judge(const SpeedEvidence& evidence, double limit) {
  if (hangs_on_one_baseline(evidence, limit))
    return {Change::undecided, "the two baselines differ by " + percent(evidence.baseline_range)};
  if (evidence.time > 1 + limit) return judge_rise(evidence, limit);
  if (evidence.raced && evidence.most_time > 1 + 2 * std::max(limit, evidence.noise))
    return {Change::undecided, "the samples scatter too widely: " + interval_text(evidence)};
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

// Whether the time rose by twice the limit, and no evidence of a slow machine accounts for it.
bool is_twice_the_limit(const SpeedEvidence& evidence, double limit) {
  constexpr double kRounding = 1e-9;
  const double time = hangs_on_one_baseline(evidence, limit) ? evidence.over_fastest : evidence.time;
  return time + kRounding >= 1 + 2 * limit && time / slowest_machine(evidence) > 1 + limit;
}

// Past the cap no excuse is believed, and a machine that moved so far is no ground for blame either.
Finding judge_within_cap(const SpeedEvidence& evidence, double limit) {
  const double cap = cap_over(limit);
  Finding finding = judge(evidence, limit);
  const auto past_cap = [&](const std::string& cause) {
    return Finding{Change::undecided, fmt::format("past the cap of {}: {}", percent(cap), cause),
                   finding.machine, true};
  };
  if (evidence.baseline_range > cap && evidence.over_fastest > 1 + limit)
    return past_cap("the baselines differ by " + percent(evidence.baseline_range));
  const double machine = evidence.control.value_or(evidence.others);
  if (evidence.time > cap && machine > cap) return past_cap("slow machine: " + machine_state(evidence));
  if (finding.change == Change::slower) return finding;
  if (evidence.time > cap) return past_cap(finding.reason);
  if (std::min(evidence.others, std::max(machine, evidence.time)) * cap < 1)
    return past_cap("the baseline's machine was slow: " + machine_state(evidence));
  if (finding.change == Change::undecided && is_twice_the_limit(evidence, limit)) {
    finding.reason.insert(0, evidence.raced
                                 ? "twice the limit, but "
                                 : "twice the limit, which only a control or the ceilings could excuse: ");
    finding.blocking = true;
  }
  return finding;
}

// Sums of logarithms over the gated rows.
class MeanTally {
 public:
  void add(const SpeedEvidence& evidence, const Finding& finding) {
    ++rows_;
    raced_ = evidence.raced;
    time_ += std::log(evidence.time);
    machine_ += std::log(likely_machine(evidence));
    // A row that could not be judged does not count against the kernels.
    const bool judged =
        finding.change == Change::slower || (finding.change != Change::undecided && !evidence.steady_differs);
    slowest_ += std::log(judged ? evidence.control.value_or(slowest_machine(evidence)) : evidence.time);
    noise_ += evidence.noise > kMostExcused ? kAssumedNoise : evidence.noise;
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
    if (std::max(machine, 1 / machine) > cap_over(max_slowdown)) {
      mean.change = Change::undecided;
      mean.reason =
          fmt::format("past the cap: the controls and the ceilings account for {}", percent(machine));
    } else if (time > 1 + limit) {
      const auto [change, cause] = time / machine <= 1 + limit ? std::pair(Change::same, "slow machine")
                                   : time / std::exp(slowest_ / count) <= 1 + limit
                                       ? std::pair(Change::undecided, "may be a slow machine")
                                       : std::pair(Change::slower, "slow kernels");
      mean.change = change;
      if (!raced_)
        mean.reason =
            fmt::format("{}: the controls and the ceilings account for {}", cause, percent(machine));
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
  bool raced_ = false;
};

std::string reason_for(const TimedPair& pair, Launching way, const Finding& finding) {
  const std::string& was = variant_of(*pair.baselines.front().row, way);
  const std::string& now = variant_of(*pair.current.row, way);
  const bool moved = finding.change != Change::same;
  if (!pair.gated)
    return !moved ? "" : same_algorithm(was, now) ? "informs only" : "informs only; another algorithm";
  std::vector<std::string> parts;
  if (!finding.reason.empty()) parts.push_back(finding.reason);
  if (moved && was != now) parts.push_back(fmt::format("variant {}, was {}", now, was));
  return (way == Launching::alone && !parts.empty() ? "alone: " : "") + joined(parts, "; ");
}

void record_verdict(const TimedPair& pair, Launching way, const Finding& finding) {
  RowChange& change = *pair.change;
  if (change.change == Change::less_accurate) {
    if (pair.gated && finding.change == Change::slower && !std::exchange(change.also_slower, true))
      change.reason += "; " + reason_for(pair, way, finding);
  } else if (std::tuple(finding.change, !finding.blocking, finding.reason.empty()) <
             std::tuple(change.change, !change.blocking, change.reason.empty())) {
    change.change = finding.change;
    change.reason = reason_for(pair, way, finding);
    change.blocking = finding.blocking && pair.gated;
  }
}

void record_figures(RowChange& change, Launching way, const SpeedEvidence& evidence, const Finding& finding) {
  if (way == Launching::alone) {
    change.baseline_alone_us = evidence.baseline_us;
    change.current_alone_us = evidence.current_us;
    change.time_alone_ratio = evidence.time;
    return;
  }
  change.baseline_us = evidence.baseline_us;
  change.current_us = evidence.current_us;
  change.time_ratio = evidence.time;
  change.machine_ratio = finding.machine;
  change.noise = evidence.noise;
}

}  // namespace

std::optional<MeanChange> judge_speeds(std::vector<TimedPair> pairs, Launching way, double max_slowdown) {
  const auto untimed = [&](const Measurement& measurement) {
    return way == Launching::alone &&
           !(measurement.row->time_alone_us && median_us(*measurement.row, way) > 0);
  };
  for (TimedPair& pair : pairs) std::erase_if(pair.baselines, untimed);
  std::erase_if(pairs,
                [&](const TimedPair& pair) { return pair.baselines.empty() || untimed(pair.current); });
  const std::vector<SpeedEvidence> all = speed_evidence(pairs, way);
  MeanTally tally;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const Finding finding = judge_within_cap(all[index], max_slowdown);
    record_figures(*pairs[index].change, way, all[index], finding);
    record_verdict(pairs[index], way, finding);
    if (pairs[index].gated) tally.add(all[index], finding);
  }
  return tally.verdict(max_slowdown);
}

}  // namespace fp8bench
