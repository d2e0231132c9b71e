#include "commands/bringup/rating.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/device/device.hpp"
#include "bench/device/peak_rate.hpp"
#include "commands/bringup/card_models.hpp"
#include "commands/bringup/speed.hpp"
#include "kernels/device.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

// Healthy H100s and H200s keep about 80% of the tensor cores' peak, and read about 96% of the memory's.
constexpr Limits kPeakTflopsLimits{0.30, 0.40};
constexpr Limits kPeakGbpsLimits{0.15, 0.25};
// For models that have not been measured. GDDR memory spends a part of its rate on ECC.
constexpr Limits kAnyGbpsLimits{0.35, 0.50};
constexpr Limits kFloorLimits{0.10, 0.20};
// The burn takes an H100 to 99% of its power limit, which leaves it 70% of its highest clock.
constexpr double kFullClock = 0.9;
constexpr double kLowClock = 0.4;
constexpr double kIdleClock = 0.25;
constexpr double kFullPower = 0.8;
constexpr double kFullSharedPower = 0.5;

// In the first second, the clock's and the power's readings lag behind the load.
bool has_settled_readings(const GpuRecord& gpu) { return gpu.series.time_s.size() >= 2; }

std::optional<double> share_of(double value, std::optional<double> peak) {
  if (peak.value_or(0) <= 0) return std::nullopt;
  return std::round(value / *peak * 1000) / 1000;
}

std::optional<double> peak_gbps(const Inventory& card) {
  if (!card.peak_memory_gbps) return std::nullopt;
  return real_memory_gbps(card.name, *card.peak_memory_gbps);
}

Check check_throughput(const GpuRecord& gpu, const Speeds& speeds) {
  const std::optional<double> share = share_of_peak_tflops(gpu);
  if (!share) return {"throughput", skip, "it takes 2 s of load, the clock and the architecture's peak rate"};
  const std::string detail =
      fmt::format("{:.0f} TFLOPS is {:.1f}% of the peak of {} SMs at {:.0f} MHz", speeds.tflops, 100 * *share,
                  gpu.inventory.sm_count, *sustained(gpu.series.sm_clock_mhz));
  if (!has_known_limits(gpu.inventory))
    return {"throughput", skip, detail + "; only a whole H100 or H200 is judged"};
  return {"throughput", status_of(*share, kPeakTflopsLimits), detail};
}

// A card that needs a low clock to stay within its power does a healthy amount of work in each cycle.
Check check_floor(const GpuRecord& gpu, const Speeds& speeds) {
  const std::optional<double> healthy = healthy_tflops(gpu.inventory);
  if (!healthy) return {"speed_floor", skip, "only a whole H100 SXM or H200 SXM is judged"};
  return {"speed_floor", status_of(speeds.tflops / *healthy, kFloorLimits),
          fmt::format("{:.0f} TFLOPS is {:.1f}% of the {:.0f} expected of this model at its power limit",
                      speeds.tflops, 100 * speeds.tflops / *healthy, *healthy)};
}

Check check_bandwidth(const GpuRecord& gpu, const Speeds& speeds) {
  const std::optional<double> share = share_of_peak_gbps(gpu);
  if (!share) return {"bandwidth", skip, "the memory's clock and width are unknown"};
  if (gpu.inventory.mig == true)
    return {"bandwidth", skip, "a MIG instance has an unknown part of the memory's rate"};
  return {"bandwidth", status_of(*share, has_known_limits(gpu.inventory) ? kPeakGbpsLimits : kAnyGbpsLimits),
          fmt::format("{:.0f} GB/s is {:.1f}% of the memory's peak of {:.0f}", speeds.memory_gbps,
                      100 * *share, *peak_gbps(gpu.inventory))};
}

// A card whose clock is locked low does a healthy amount of work in each cycle. Only the power that it leaves
// unused tells it from one at its power limit.
Check check_clock(const GpuRecord& gpu) {
  const Inventory& card = gpu.inventory;
  const std::optional<double> clock_mhz = sustained(gpu.series.sm_clock_mhz);
  const std::optional<double> power_w = sustained(gpu.series.power_w);
  if (!has_settled_readings(gpu) || !clock_mhz || !power_w || !card.max_sm_clock_mhz || !card.power_limit_w)
    return {"clock", skip, "it takes 2 s of load, the clock and the power"};
  const bool low = *clock_mhz < kLowClock * *card.max_sm_clock_mhz;
  const double full_power_w =
      (shares_power_limit(card) ? kFullSharedPower : kFullPower) * *card.power_limit_w;
  const bool held = *clock_mhz < kFullClock * *card.max_sm_clock_mhz && *power_w < full_power_w;
  const bool idle = *clock_mhz < kIdleClock * *card.max_sm_clock_mhz;
  const CheckStatus status = idle || (low && held) ? fail : low || held ? warn : pass;
  return {"clock", status,
          fmt::format("the clock was {:.0f} of {:.0f} MHz at {:.0f} of {:.0f} W{}", *clock_mhz,
                      *card.max_sm_clock_mhz, *power_w, *card.power_limit_w,
                      held ? ", so something other than power holds it down" : "")};
}

// The mean of the burn's second half hides seconds in which the card all but stopped.
Check check_stalls(const GpuRecord& gpu) {
  constexpr double kStalledBelow = 0.8;
  constexpr double kLeastFailingSeconds = 3;
  constexpr double kFailingShare = 0.05;
  if (!has_settled_readings(gpu)) return {"stalls", skip, "it takes 2 s of load"};
  const std::vector<double>& tflops = gpu.series.tflops;
  const std::vector<double>& time_s = gpu.series.time_s;
  double best = 0, worst = INFINITY, stalled_s = 0;
  // The first second has the start of the load in it.
  for (std::size_t at = 1; at < tflops.size(); ++at) {
    best = std::fmax(best, tflops[at]);
    worst = std::fmin(worst, tflops[at]);
  }
  for (std::size_t at = 1; at < tflops.size(); ++at)
    stalled_s += tflops[at] < kStalledBelow * best ? time_s[at] - time_s[at - 1] : 0;
  if (stalled_s == 0) return {"stalls", pass, "no second of the load was 20% under its best one"};
  return {"stalls", stalled_s >= std::max(kLeastFailingSeconds, kFailingShare * time_s.back()) ? fail : warn,
          fmt::format("it stalled for {:g} of {:g} s, down to {:.0f} TFLOPS from {:.0f}", stalled_s,
                      time_s.back(), worst, best)};
}

Check check_power_limit(const Inventory& card, bool intended) {
  if (!card.power_limit_w || !card.default_power_limit_w)
    return {"power_limit", skip, "the power limit or its default is unknown"};
  const std::string detail = fmt::format("the power limit is {:.0f} W, and the card's default {:.0f} W",
                                         *card.power_limit_w, *card.default_power_limit_w);
  if (std::round(*card.power_limit_w) >= std::round(*card.default_power_limit_w))
    return {"power_limit", pass, detail};
  if (intended) return {"power_limit", pass, detail + "; the baseline has the same limit"};
  return {"power_limit", warn, detail};
}

}  // namespace

std::optional<double> share_of_peak_tflops(const GpuRecord& gpu) {
  const std::optional<Speeds> speeds = comparable_speeds(gpu);
  const std::optional<double> clock_mhz = sustained(gpu.series.sm_clock_mhz);
  if (!speeds || !clock_mhz || !has_settled_readings(gpu)) return std::nullopt;
  return share_of(speeds->tflops, peak_fp8_tflops(gpu.inventory.sm, gpu.inventory.sm_count, *clock_mhz));
}

std::optional<double> share_of_peak_gbps(const GpuRecord& gpu) {
  const std::optional<Speeds> speeds = comparable_speeds(gpu);
  return speeds ? share_of(speeds->memory_gbps, peak_gbps(gpu.inventory)) : std::nullopt;
}

std::vector<Check> check_against_rating(const GpuRecord& gpu, bool limit_is_intended) {
  std::vector<Check> checks;
  if (const std::optional<Speeds> speeds = comparable_speeds(gpu)) {
    checks = {check_throughput(gpu, *speeds), check_floor(gpu, *speeds), check_bandwidth(gpu, *speeds),
              check_clock(gpu), check_stalls(gpu)};
  }
  checks.push_back(check_power_limit(gpu.inventory, limit_is_intended));
  return checks;
}

}  // namespace fp8bench::bringup
