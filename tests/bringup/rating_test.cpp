#include "commands/bringup/rating.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "bringup/recorded.hpp"

namespace fp8bench::bringup {
namespace {

using Alteration = std::function<void(GpuRecord&)>;
using enum CheckStatus;

// The checks of a node's only GPU, which has no other to be held against.
std::vector<Check> lone_checks(const Alteration& change, const std::optional<Baseline>& baseline = {}) {
  NodeReport report = recorded_node();
  Inventory& card = report.gpus[0].inventory;
  card.default_power_limit_w = 700;
  card.max_sm_clock_mhz = 1980;
  card.peak_memory_gbps = 3352;
  change(report.gpus[0]);
  apply_rules(report, baseline);
  return report.gpus[0].checks;
}

// The throughput follows the clock.
Alteration running_at(double clock_mhz, double power_w) {
  return [=](GpuRecord& gpu) {
    scale_throughput(gpu, clock_mhz / 1400);
    std::ranges::fill(gpu.series.sm_clock_mhz, clock_mhz);
    std::ranges::fill(gpu.series.power_w, power_w);
  };
}

TEST(Rating, TheRecordedH100PassesEveryCheck) {
  const std::vector<Check> checks = lone_checks([](GpuRecord& /*gpu*/) {});
  for (const char* name : {"throughput", "bandwidth", "clock", "power_limit", "speed_floor", "stalls"})
    EXPECT_EQ(check_named(checks, name).status, pass) << name;
  EXPECT_EQ(check_named(checks, "throughput").detail,
            "1201 TFLOPS is 79.2% of the peak of 132 SMs at 1402 MHz");
}

struct Shortfall {
  Alteration cause;
  const char* check;
  CheckStatus status;
  std::optional<CheckStatus> on_other_models;  // where it differs
};

Alteration stalling(std::size_t seconds) {
  return [=](GpuRecord& gpu) { std::fill_n(&gpu.series.tflops[1], seconds, 400); };
}

const Shortfall kShortfalls[] = {
    {[](GpuRecord& gpu) { scale_throughput(gpu, 0.89); }, "throughput", pass, skip},
    {[](GpuRecord& gpu) { scale_throughput(gpu, 0.88); }, "throughput", warn, skip},
    {[](GpuRecord& gpu) { scale_throughput(gpu, 0.75); }, "throughput", fail, skip},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.86 * 3352; }, "bandwidth", pass},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.84 * 3352; }, "bandwidth", warn, pass},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.74 * 3352; }, "bandwidth", fail, pass},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.6 * 3352; }, "bandwidth", fail, warn},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.4 * 3352; }, "bandwidth", fail},
    {running_at(1300, 690), "speed_floor", pass, skip},
    {running_at(1200, 690), "speed_floor", warn, skip},
    {running_at(850, 690), "speed_floor", fail, skip},
    {stalling(0), "stalls", pass},
    {stalling(1), "stalls", warn},
    {stalling(3), "stalls", fail},
    {running_at(345, 690), "clock", fail},
    {running_at(1980, 500), "clock", pass},
    {running_at(1000, 690), "clock", pass},
    {running_at(1100, 480), "clock", warn},
    {running_at(700, 690), "clock", warn},
    {running_at(700, 330), "clock", fail},
    {[](GpuRecord& gpu) { gpu.inventory.default_power_limit_w = 650; }, "power_limit", pass},
    {[](GpuRecord& gpu) { gpu.inventory.power_limit_w = 695; }, "power_limit", warn}};

std::vector<Check> checks_as(const std::string& name, const Alteration& change) {
  return lone_checks([&](GpuRecord& gpu) {
    gpu.inventory.name = name;
    change(gpu);
  });
}

TEST(Rating, ALoneCardIsJudgedByItsOwnRating) {
  for (const Shortfall& shortfall : kShortfalls) {
    SCOPED_TRACE(&shortfall - kShortfalls);
    const auto status_as = [&](const char* name) {
      return check_named(checks_as(name, shortfall.cause), shortfall.check).status;
    };
    EXPECT_EQ(status_as("NVIDIA H100 80GB HBM3"), shortfall.status);
    EXPECT_EQ(status_as("NVIDIA H200"), shortfall.status);
    EXPECT_EQ(status_as("NVIDIA B200"), shortfall.on_other_models.value_or(shortfall.status));
  }
}

TEST(Rating, ModelsThatReadDifferentlyAreNotFailedForIt) {
  EXPECT_EQ(grade_of(checks_as("NVIDIA GH200 480GB", running_at(1400, 500))), Grade::pass);
  EXPECT_EQ(grade_of(checks_as("NVIDIA GB10", [](GpuRecord& gpu) { *gpu.memory_gbps *= 0.45; })),
            Grade::pass);
  EXPECT_EQ(grade_of(checks_as("NVIDIA H100 PCIe", running_at(1000, 690))), Grade::pass);
  const auto without_counters = [](GpuRecord& gpu) {
    gpu.inventory.ecc.reset();
    gpu.counters_after = gpu.counters_before = {};
  };
  EXPECT_EQ(grade_of(checks_as("NVIDIA GeForce RTX 5090", without_counters)), Grade::pass);
  EXPECT_EQ(grade_of(checks_as("NVIDIA L40S", without_counters)), Grade::warn);
}

TEST(Rating, TheFloorFollowsThePowerLimit) {
  const auto status_at = [](double share) {
    const auto capped = [&](GpuRecord& gpu) {
      gpu.inventory.power_limit_w = 350;
      scale_throughput(gpu, share);
    };
    return check_named(lone_checks(capped), "speed_floor").status;
  };
  EXPECT_EQ(status_at(0.55), pass);
  EXPECT_EQ(status_at(0.35), fail);
}

TEST(Rating, WhatWasNotMeasuredIsNotJudged) {
  const Alteration gaps[] = {[](GpuRecord& gpu) { std::ranges::fill(gpu.series.sm_clock_mhz, NAN); },
                             [](GpuRecord& gpu) { gpu.shared = true; },
                             [](GpuRecord& gpu) {
                               for (const auto list : kSeriesLists) (gpu.series.*list).resize(1);
                             }};
  for (const Alteration& gap : gaps) {
    const auto halved = [&](GpuRecord& gpu) {
      scale_throughput(gpu, 0.5);
      gap(gpu);
    };
    for (const Check& check : lone_checks(halved))
      EXPECT_TRUE(check.status <= pass || check.name == "speed_floor") << check.name << &gap - gaps;
  }
}

TEST(Rating, ABaselineMakesALowerPowerLimitTheIntendedOne) {
  const auto status_against = [](double limit_w) {
    const Baseline baseline{{.name = "NVIDIA H100 80GB HBM3", .power_limit_w = limit_w}};
    const auto cap = [](GpuRecord& gpu) { gpu.inventory.power_limit_w = 500; };
    return check_named(lone_checks(cap, baseline), "power_limit").status;
  };
  EXPECT_EQ(status_against(500), pass);
  EXPECT_EQ(status_against(700), warn);
}

}  // namespace
}  // namespace fp8bench::bringup
