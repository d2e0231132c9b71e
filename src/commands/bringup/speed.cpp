#include "commands/bringup/speed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text/text.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench::bringup {
namespace {

constexpr std::size_t kLastSeconds = 3;
// So that 95 against 100 counts as 5% under, however the division rounds.
constexpr double kRounding = 1e-9;

std::optional<double> mean_of_last(const std::vector<double>& readings, std::size_t count) {
  double sum = 0;
  int known = 0;
  for (std::size_t at = readings.size() - std::min(count, readings.size()); at < readings.size(); ++at) {
    if (std::isnan(readings[at])) continue;
    sum += readings[at];
    ++known;
  }
  if (known == 0) return std::nullopt;
  return std::round(sum / known * 10) / 10;
}

bool had_gpu_to_itself(const GpuRecord& gpu) { return !gpu.shared && !gpu.disturbed.value_or(false); }

std::string describe_gap(double value, double expected, const char* unit) {
  return fmt::format("{:.0f} {} is {:.1f}% {} {:.0f}", value, unit, 100 * std::abs(value / expected - 1),
                     value < expected ? "under" : "over", expected);
}

}  // namespace

std::optional<double> sustained(const std::vector<double>& readings) {
  return mean_of_last(readings, (readings.size() + 1) / 2);
}

std::optional<double> share_of_unchecked(const GpuRecord& gpu) {
  const std::optional<double> checked = mean_of_last(gpu.series.tflops, kLastSeconds);
  if (!had_gpu_to_itself(gpu) || !checked || gpu.unchecked_tflops.value_or(0) <= 0) return std::nullopt;
  return std::round(*checked / *gpu.unchecked_tflops * 1000) / 1000;
}

std::optional<Speeds> comparable_speeds(const GpuRecord& gpu) {
  const Speeds speeds{sustained(gpu.series.tflops).value_or(0), gpu.memory_gbps.value_or(0)};
  if (!had_gpu_to_itself(gpu) || gpu.ending != Ending::finished || speeds.tflops <= 0 ||
      speeds.memory_gbps <= 0) {
    return std::nullopt;
  }
  return speeds;
}

Speeds median_speeds(const std::vector<Speeds>& speeds) {
  std::vector<double> tflops;
  std::vector<double> gbps;
  for (const Speeds& one : speeds) {
    tflops.push_back(one.tflops);
    gbps.push_back(one.memory_gbps);
  }
  return {median(std::move(tflops)), median(std::move(gbps))};
}

CheckStatus status_of(double share, const Limits& limits) {
  const double shortfall = 1 - share + kRounding;
  if (shortfall >= limits.fail) return CheckStatus::fail;
  return shortfall >= limits.warn ? CheckStatus::warn : CheckStatus::pass;
}

Check check_speeds(std::string name, const Speeds& speeds, const Speeds& expected, const Limits& limits,
                   const std::string& reference) {
  const CheckStatus throughput = status_of(speeds.tflops / expected.tflops, limits);
  const CheckStatus bandwidth = status_of(speeds.memory_gbps / expected.memory_gbps, limits);
  const CheckStatus status = std::max(throughput, bandwidth);
  // A finding names only the speeds that fall short.
  const auto shown = [&](CheckStatus own) { return own != CheckStatus::pass || status == CheckStatus::pass; };
  std::vector<std::string> gaps;
  if (shown(throughput)) gaps.push_back(describe_gap(speeds.tflops, expected.tflops, "TFLOPS"));
  if (shown(bandwidth)) gaps.push_back(describe_gap(speeds.memory_gbps, expected.memory_gbps, "GB/s"));
  return {std::move(name), status, fmt::format("against {}: {}", reference, joined(gaps, ", and "))};
}

std::string describe_model(const std::string& name, std::optional<double> power_limit_w) {
  if (!power_limit_w) return name + " at an unknown power limit";
  return fmt::format("{} at {:.0f} W", name, *power_limit_w);
}

}  // namespace fp8bench::bringup
