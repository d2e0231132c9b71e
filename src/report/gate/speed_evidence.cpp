#include "report/gate/speed_evidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "report/record/groups.hpp"
#include "report/record/speedups.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {
namespace {

constexpr double kNoisePerSpread = 1.5;  // a few baselines do not reach the extremes of many
constexpr double kCeilingNoise = 0.01;
constexpr std::size_t kLeastControls = 3;  // to speak for the whole machine

double spread_of(const std::vector<double>& values) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return *most / *least - 1;
}

// Leaves out the value that is furthest from the median, which may be a stray.
double usual_spread_of(std::vector<double> values) {
  // Of two, either may be the stray.
  if (values.size() == 2) return std::min(spread_of(values), kAssumedNoise / kNoisePerSpread);
  const auto distance = [middle = median(values)](double value) {
    return std::abs(std::log(value / middle));
  };
  values.erase(std::ranges::max_element(values, {}, distance));
  return spread_of(values);
}

// 1 where a side lacks the ceiling, or where it moved no more than it does between runs on one card.
double slowing_of(const TimedPair& pair, double Ceilings::*rate) {
  const auto rate_in = [&](const Measurement& of) {
    return of.report->device.ceilings.value_or(Ceilings{}).*rate;
  };
  std::vector<double> rates;
  for (const Measurement& baseline : pair.baselines) {
    if (rate_in(baseline) > 0) rates.push_back(rate_in(baseline));
  }
  if (rates.empty() || !(rate_in(pair.current) > 0)) return 1;
  const double slowing = median(rates) / rate_in(pair.current);
  return std::abs(slowing - 1) > kCeilingNoise ? slowing : 1;
}

// The interval of a few samples is their whole range, which one outlier would stretch.
std::pair<double, double> interval_of(const TimeUs& time) {
  if (time.samples.size() < 3 || time.samples.size() > 8) return {time.low, time.high};
  std::vector<double> sorted = time.samples;
  std::sort(sorted.begin(), sorted.end());
  return {std::min(sorted[1], time.median), std::max(sorted[sorted.size() - 2], time.median)};
}

bool is_controlled(const Measurement& baseline, const Measurement& current) {
  return baseline.control != nullptr && current.control != nullptr && !current.row->is_library() &&
         baseline.report->tool.cublaslt == current.report->tool.cublaslt &&
         same_algorithm(baseline.control->variant, current.control->variant);
}

SpeedEvidence evidence_of_race(const TimeUs& was, const TimeUs& now) {
  const MedianEstimate ratio = speedup_over(now, was);
  return {.baseline_us = was.median,
          .current_us = now.median,
          .time = ratio.median,
          .least_time = ratio.low,
          .most_time = ratio.high,
          .raced = true};
}

SpeedEvidence evidence_of(const TimedPair& pair, Launching way) {
  const Row& now = *pair.current.row;
  if (pair.raced) return evidence_of_race(*time_of(*pair.baselines.front().row, way), *time_of(now, way));
  std::vector<double> times;
  std::vector<double> lows;
  std::vector<double> highs;
  std::vector<double> clocks;
  std::vector<double> over_control;
  for (const Measurement& baseline : pair.baselines) {
    const TimeUs& time = *time_of(*baseline.row, way);
    const auto [low, high] = interval_of(time);
    times.push_back(time.median);
    lows.push_back(low);
    highs.push_back(high);
    if (baseline.row->sm_clock_mhz > 0) clocks.push_back(*baseline.row->sm_clock_mhz);
    if (is_controlled(baseline, pair.current))
      over_control.push_back(time.median / baseline.control->time_us->median);
  }
  const TimeUs& time = *time_of(now, way);
  const auto [low, high] = interval_of(time);
  SpeedEvidence evidence{.baseline_us = median(times),
                         .current_us = time.median,
                         .least_time = low / median(highs),
                         .most_time = high / median(lows)};
  evidence.time = time.median / evidence.baseline_us;
  evidence.over_fastest = time.median / *std::min_element(times.begin(), times.end());
  evidence.baseline_range = 1 + spread_of(times);
  evidence.baselines = times.size();
  evidence.tensor_ceiling = slowing_of(pair, &Ceilings::fp8_tflops);
  evidence.memory_ceiling = slowing_of(pair, &Ceilings::memory_gbps);
  evidence.compute_bound = is_compute_bound(now.tflops, now.gbps);
  evidence.steady_differs = pair.baselines.front().row->steady != now.steady;
  evidence.clock_known = !clocks.empty() && now.sm_clock_mhz > 0;
  if (evidence.clock_known) evidence.clock = median(clocks) / *now.sm_clock_mhz;
  if (!over_control.empty()) {
    const double paired_change = time.median / pair.current.control->time_us->median / median(over_control);
    evidence.control = evidence.time / paired_change;
  }
  if (times.size() > 1) {
    // What the control takes out is not noise.
    const bool all_controlled = over_control.size() == times.size();
    const double spread =
        std::min(usual_spread_of(times), usual_spread_of(all_controlled ? over_control : times));
    evidence.noise = std::max(kAssumedNoise / std::sqrt(times.size()), kNoisePerSpread * spread);
  }
  return evidence;
}

// A card at its power limit slows large GEMMs and spares small ones, so each kind speaks only for its own.
void add_other_controls(std::vector<SpeedEvidence>& all) {
  std::array<std::vector<double>, 2> controls;
  for (const SpeedEvidence& evidence : all) {
    if (evidence.control) controls[evidence.compute_bound ? 1 : 0].push_back(*evidence.control);
  }
  const auto typical = [](const std::vector<double>& ratios) {
    return ratios.size() < kLeastControls ? 1 : median(ratios);
  };
  const std::array others{typical(controls[0]), typical(controls[1])};
  for (SpeedEvidence& evidence : all) evidence.others = others[evidence.compute_bound ? 1 : 0];
}

}  // namespace

std::vector<SpeedEvidence> speed_evidence(const std::vector<TimedPair>& pairs, Launching way) {
  std::vector<SpeedEvidence> all;
  all.reserve(pairs.size());
  for (const TimedPair& pair : pairs) all.push_back(evidence_of(pair, way));
  add_other_controls(all);
  return all;
}

bool same_algorithm(std::string_view first, std::string_view second) {
  if (first.size() > second.size()) std::swap(first, second);
  const std::string_view more = second.substr(first.size());
  return second.starts_with(first) &&
         (more.empty() || more.starts_with("_reduction") || more.starts_with("_inner"));
}

}  // namespace fp8bench
