#include "bench/runner/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "report/record/statistics.hpp"

namespace fp8bench {
namespace {

constexpr double kCacheMultiple = 3;
constexpr int kMostCopies = 512;
constexpr int kResidentCopies = 32;
constexpr int kMostLaunches = 4096;
constexpr double kSettledHalfWidth = 0.01;
constexpr double kSustainedS = 3;
constexpr double kLeadersWithin = 1.04;
// Small and memory-bound GEMMs take up to 13% off an H100's clock without reaching the cap.
constexpr double kHeldDownBelow = 0.85;
constexpr double kSharesClockWithin = 1.02;
constexpr double kJump = 1.2;

// The typical contender decides, so that one noisy variant among many does not hold up the race.
bool settled(const std::vector<Samples>& samples, const std::vector<std::size_t>& owners) {
  std::map<std::size_t, double> widest;
  for (std::size_t graph = 0; graph < samples.size(); ++graph) {
    if (samples[graph].launch_us.empty()) return false;
    const MedianEstimate time = estimate_median(samples[graph].launch_us);
    double& half_width = widest[owners.empty() ? graph : owners[graph]];
    half_width = std::max(half_width, (time.high - time.low) / 2 / time.median);
  }
  std::vector<double> half_widths(widest.size());
  std::transform(widest.begin(), widest.end(), half_widths.begin(), [](const auto& it) { return it.second; });
  return median(half_widths) <= kSettledHalfWidth;
}

template <class Reduce>
Samples reduced(const Samples& samples, const Reduce& reduce) {
  return {reduce(samples.launch_us), reduce(samples.sm_clock_mhz), samples.total_s};
}

// Each contender's median time, in units of the mean time of a round.
std::vector<double> relative_times(const std::vector<Samples>& samples) {
  std::vector<double> round_us(samples.empty() ? 0 : samples.front().launch_us.size());
  for (const Samples& contender : samples) {
    for (std::size_t round = 0; round < round_us.size(); ++round) {
      round_us[round] += contender.launch_us[round] / static_cast<double>(samples.size());
    }
  }
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Samples& contender : samples)
    times.push_back(paired_ratio(contender.launch_us, round_us).median);
  return times;
}

}  // namespace

double total_s(const std::vector<Samples>& samples) {
  double total = 0;
  for (const Samples& contender : samples) total += contender.total_s;
  return total;
}

Rotation plan_rotation(double bytes, int64_t l2_bytes, CacheState cache) {
  if (cache == CacheState::warm) return {};
  const double copies = std::floor(kCacheMultiple * static_cast<double>(l2_bytes) / std::max(bytes, 1.0)) + 1;
  if (copies > kMostCopies) return {kResidentCopies, true};
  return {static_cast<int>(copies), false};
}

int launches_to_fill(double target_us, int launches, double measured_us, int copies) {
  if (measured_us >= 0.9 * target_us) return launches;
  const double wanted = std::ceil(launches * target_us / std::max(measured_us, 1.0));
  return std::max(launches, round_up(static_cast<int>(std::min<double>(wanted, kMostLaunches)), copies));
}

std::vector<int> balanced_order(int contenders, int round) {
  // A row of a Williams square: 0, 1, -1, 2, -2, ..., shifted.
  std::vector<int> order(contenders);
  for (int place = 0; place < contenders; ++place) {
    const int step = place % 2 == 1 ? (place + 1) / 2 : contenders - place / 2;
    order[place] = (step + round / 2) % contenders;
  }
  if (round % 2 == 1) std::reverse(order.begin(), order.end());
  return order;
}

bool needs_another_round(const TimingMethod& method, int rounds, const std::vector<Samples>& samples,
                         const std::vector<std::size_t>& owners) {
  if (rounds < method.min_samples || rounds % 2 == 1) return true;
  const bool out_of_time = std::any_of(samples.begin(), samples.end(), [&](const Samples& contender) {
    return contender.total_s >= method.max_time_s;
  });
  return !out_of_time && !settled(samples, owners);
}

bool sustains_another_round(const TimingMethod& method, int rounds, const Samples& samples) {
  // The first third does not count.
  return rounds - rounds / 3 < method.min_samples ||
         samples.total_s < std::max(kSustainedS, method.max_time_s);
}

bool steadies_another_round(const TimingMethod& method, int rounds, const Samples& samples, double spent_s) {
  const auto collected = static_cast<double>(samples.launch_us.size());
  if (rounds < method.min_samples || collected == 0) return true;
  return spent_s < std::ceil(std::max(method.max_time_s, method.min_samples * spent_s / collected));
}

bool may_share_a_clock(const std::vector<Samples>& samples) {
  const std::vector<double> times = relative_times(samples);
  const auto [fastest, slowest] = std::minmax_element(times.begin(), times.end());
  return *slowest <= kSharesClockWithin * *fastest;
}

Samples settled_part(const Samples& samples) {
  return reduced(samples, [](const std::vector<double>& values) {
    return std::vector(values.begin() + std::ssize(values) / 3, values.end());
  });
}

Samples thinned(const Samples& samples, std::size_t count) {
  return reduced(samples, [=](const std::vector<double>& values) {
    std::vector<double> kept(std::min(count, values.size()));
    for (std::size_t index = 0; index < kept.size(); ++index)
      kept[index] = values[index * values.size() / kept.size()];
    return kept;
  });
}

Samples folded(const Samples& samples, std::size_t count) {
  return reduced(samples, [=](const std::vector<double>& values) {
    std::vector<double> means(std::min(count, values.size()));
    for (std::size_t first = 0; first < means.size(); ++first) {
      double terms = 0;
      for (std::size_t index = first; index < values.size(); index += count, ++terms)
        means[first] += values[index];
      means[first] /= terms;
    }
    return means;
  });
}

bool may_reach_cap(double flop, double bytes) {
  // On an H100 the cap starts to cost time at about 120 FLOP a byte, and at 2 GFLOP a launch.
  constexpr double kLeastFlopPerByte = 48;
  constexpr double kLeastFlop = 5e8;
  return flop >= std::max(kLeastFlop, kLeastFlopPerByte * bytes);
}

bool shows_power_limit(double loaded_s, std::optional<double> watts, std::optional<double> limit_w) {
  constexpr double kAtLimit = 0.98;
  // An earlier reading may be of whatever ran before.
  return loaded_s >= kPowerProbeS / 2 && watts && limit_w && *watts >= kAtLimit * *limit_w;
}

bool is_short_launch(const Samples& samples) {
  constexpr double kShortUs = 30;
  return median(samples.launch_us) < kShortUs;
}

bool clock_is_held_down(const Samples& samples, double free_clock_mhz) {
  return !samples.sm_clock_mhz.empty() && median(samples.sm_clock_mhz) < kHeldDownBelow * free_clock_mhz;
}

bool ends_in_jump(const Samples& samples) {
  const std::vector<double>& times = samples.launch_us;
  return times.size() >= 2 && times.back() > kJump * times[times.size() - 2];
}

std::vector<std::size_t> fastest_first(const std::vector<Samples>& samples) {
  const std::vector<double> times = relative_times(samples);
  std::vector<std::size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return times[a] < times[b]; });
  return order;
}

std::size_t count_close_leaders(const std::vector<Samples>& samples) {
  const std::vector<double> times = relative_times(samples);
  const double limit = kLeadersWithin * *std::min_element(times.begin(), times.end());
  return std::count_if(times.begin(), times.end(), [&](double time) { return time <= limit; });
}

}  // namespace fp8bench
