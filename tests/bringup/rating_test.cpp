#include "bringup/rating.hpp"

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
  for (const char* name : {"throughput", "bandwidth", "clock", "power_limit"})
    EXPECT_EQ(check_named(checks, name).status, pass) << name;
  EXPECT_EQ(check_named(checks, "throughput").detail,
            "1201 TFLOPS is 79.2% of the peak of 132 SMs at 1402 MHz");
}

struct Shortfall {
  Alteration cause;
  const char* check;
  CheckStatus status;
};

const Shortfall kShortfalls[] = {
    {[](GpuRecord& gpu) { scale_throughput(gpu, 0.89); }, "throughput", pass},
    {[](GpuRecord& gpu) { scale_throughput(gpu, 0.88); }, "throughput", warn},
    {[](GpuRecord& gpu) { scale_throughput(gpu, 0.75); }, "throughput", fail},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.86 * 3352; }, "bandwidth", pass},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.84 * 3352; }, "bandwidth", warn},
    {[](GpuRecord& gpu) { gpu.memory_gbps = 0.74 * 3352; }, "bandwidth", fail},
    {running_at(1980, 500), "clock", pass},
    {running_at(1000, 690), "clock", pass},
    {running_at(1100, 480), "clock", warn},
    {running_at(700, 690), "clock", warn},
    {running_at(700, 330), "clock", fail},
    {[](GpuRecord& gpu) { gpu.inventory.default_power_limit_w = 650; }, "power_limit", pass},
    {[](GpuRecord& gpu) { gpu.inventory.power_limit_w = 695; }, "power_limit", warn}};

TEST(Rating, ALoneH100OrH200IsJudgedAndAnyOtherOnlyDescribed) {
  for (const Shortfall& shortfall : kShortfalls) {
    SCOPED_TRACE(&shortfall - kShortfalls);
    const auto checks_of = [&](const char* name, bool mig = false) {
      return lone_checks([&](GpuRecord& gpu) {
        gpu.inventory.name = name;
        gpu.inventory.mig = mig;
        shortfall.cause(gpu);
      });
    };
    for (const char* name : {"NVIDIA H100 80GB HBM3", "NVIDIA H200"}) {
      EXPECT_EQ(check_named(checks_of(name), shortfall.check).status, shortfall.status) << name;
      EXPECT_EQ(reasons_of(checks_of(name)).size(), shortfall.status == pass ? 0U : 1U) << name;
    }
    const std::string figures = check_named(checks_of("NVIDIA H200"), shortfall.check).detail;
    for (const auto& checks :
         {checks_of("NVIDIA H20"), checks_of("NVIDIA GH200 480GB"), checks_of("NVIDIA H200", true)}) {
      EXPECT_EQ(grade_of(checks), Grade::pass);
      EXPECT_TRUE(check_named(checks, shortfall.check).detail.starts_with(figures));
    }
  }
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
    EXPECT_EQ(grade_of(lone_checks(halved)), Grade::pass) << &gap - gaps;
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
