#include "bringup/rating.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bringup/speed.hpp"
#include "device/peak_rate.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

// Healthy H100s and H200s keep 79 to 82% of the tensor cores' peak, and read 95 to 98% of the memory's.
constexpr Limits kPeakTflopsLimits{0.30, 0.40};
constexpr Limits kPeakGbpsLimits{0.15, 0.25};
// The burn takes an H100 to 99% of its power limit, which leaves it 70% of its highest clock.
constexpr double kFullClock = 0.9;
constexpr double kLowClock = 0.4;
constexpr double kFullPower = 0.8;

bool has_known_limits(const Inventory& card) {
  // Whole words: a GH200 shares its power with a CPU, and other cards of sm_90 have slower tensor cores.
  std::string words = " " + card.name + " ";
  std::replace(words.begin(), words.end(), '-', ' ');
  const auto is = [&](const char* model) { return words.find(model) != std::string::npos; };
  return (is(" H100 ") || is(" H200 ")) && card.mig != true;
}

// In the first second, the clock's and the power's readings lag behind the load.
bool has_settled_readings(const GpuRecord& gpu) { return gpu.series.time_s.size() >= 2; }

std::optional<double> share_of(double value, std::optional<double> peak) {
  if (peak.value_or(0) <= 0) return std::nullopt;
  return std::round(value / *peak * 1000) / 1000;
}

Check check_throughput(const GpuRecord& gpu, const Speeds& speeds) {
  const std::optional<double> share = share_of_peak_tflops(gpu);
  if (!share) return {"throughput", skip, "it takes 2 s of load, the clock and the architecture's peak rate"};
  return {"throughput", status_of(*share, kPeakTflopsLimits),
          fmt::format("{:.0f} TFLOPS is {:.1f}% of the peak of {} SMs at {:.0f} MHz", speeds.tflops,
                      100 * *share, gpu.inventory.sm_count, *sustained(gpu.series.sm_clock_mhz))};
}

Check check_bandwidth(const GpuRecord& gpu, const Speeds& speeds) {
  const std::optional<double> share = share_of_peak_gbps(gpu);
  if (!share) return {"bandwidth", skip, "the memory's clock and width are unknown"};
  return {"bandwidth", status_of(*share, kPeakGbpsLimits),
          fmt::format("{:.0f} GB/s is {:.1f}% of the memory's peak of {:.0f}", speeds.memory_gbps,
                      100 * *share, *gpu.inventory.peak_memory_gbps)};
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
  const bool held =
      *clock_mhz < kFullClock * *card.max_sm_clock_mhz && *power_w < kFullPower * *card.power_limit_w;
  const CheckStatus status = low && held ? fail : low || held ? warn : pass;
  return {"clock", status,
          fmt::format("the clock was {:.0f} of {:.0f} MHz at {:.0f} of {:.0f} W{}", *clock_mhz,
                      *card.max_sm_clock_mhz, *power_w, *card.power_limit_w,
                      held ? ", so something other than power holds it down" : "")};
}

Check check_power_limit(const Inventory& card, const std::vector<SpeedGroup>& baseline) {
  if (!card.power_limit_w || !card.default_power_limit_w)
    return {"power_limit", skip, "the power limit or its default is unknown"};
  const std::string detail = fmt::format("the power limit is {:.0f} W, and the card's default {:.0f} W",
                                         *card.power_limit_w, *card.default_power_limit_w);
  if (std::round(*card.power_limit_w) >= std::round(*card.default_power_limit_w))
    return {"power_limit", pass, detail};
  const bool intended = std::any_of(baseline.begin(), baseline.end(), [&](const SpeedGroup& group) {
    return describe_model(group.name, group.power_limit_w) == describe_model(card.name, card.power_limit_w);
  });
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
  return speeds ? share_of(speeds->memory_gbps, gpu.inventory.peak_memory_gbps) : std::nullopt;
}

std::vector<Check> check_against_rating(const GpuRecord& gpu, const std::vector<SpeedGroup>& baseline) {
  std::vector<Check> checks;
  if (const std::optional<Speeds> speeds = comparable_speeds(gpu))
    checks = {check_throughput(gpu, *speeds), check_bandwidth(gpu, *speeds), check_clock(gpu)};
  checks.push_back(check_power_limit(gpu.inventory, baseline));
  if (has_known_limits(gpu.inventory)) return checks;
  for (Check& check : checks) {
    if (check.status != skip)
      check = {check.name, skip, check.detail + "; only a whole H100 or H200 is judged"};
  }
  return checks;
}

}  // namespace fp8bench::bringup
