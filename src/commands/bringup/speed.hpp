// The figures that sum up a GPU's speed, and how they are held against those of other GPUs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// The mean of a series' second half, by which the card has warmed up. Absent without readings.
std::optional<double> sustained(const std::vector<double>& readings);

// The throughput of the last checked passes, over that of the unchecked ones that followed them.
std::optional<double> share_of_unchecked(const GpuRecord& gpu);

struct Speeds {
  double tflops = 0;
  double memory_gbps = 0;
};

// Absent unless a single worker ran the whole test, undisturbed.
std::optional<Speeds> comparable_speeds(const GpuRecord& gpu);

Speeds median_speeds(const std::vector<Speeds>& speeds);

// The shares by which a speed may fall short.
struct Limits {
  double warn;
  double fail;
};
inline constexpr Limits kPeerLimits{0.05, 0.10};
inline constexpr Limits kBaselineLimits{0.05, 0.05};

// Of a speed that is `share` of what was expected.
CheckStatus status_of(double share, const Limits& limits);

// Judges the worse of the two speeds. `reference` is such as "the node's median".
Check check_speeds(std::string name, const Speeds& speeds, const Speeds& expected, const Limits& limits,
                   const std::string& reference);

// Such as "NVIDIA H100 80GB HBM3 at 700 W". GPUs with equal descriptions should be equally fast.
std::string describe_model(const std::string& name, std::optional<double> power_limit_w);

}  // namespace fp8bench::bringup
