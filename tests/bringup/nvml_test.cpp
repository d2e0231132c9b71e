// From a mock of NVML, through the table of its functions and the telemetry, to the verdict.
#include <gtest/gtest.h>

#include "bringup/mock_driver.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

TEST(Nvml, AHealthyCardPassesWithAnOldDriverAndWithANewOne) {
  for (const std::string age : {"old", "new"}) {
    SCOPED_TRACE(age);
    const MockDriver driver(age);
    const GpuRecord gpu = driver.examine();
    EXPECT_EQ(reasons_of(gpu.checks), std::vector<std::string>{});
    for (const char* newer : {"sram", "repair", "recovery"})
      EXPECT_EQ(check_named(gpu.checks, newer).status, age == "new" ? pass : skip) << newer;
    EXPECT_EQ(gpu.inventory.serial, "0042");
    EXPECT_EQ(gpu.inventory.ecc, true);
    EXPECT_EQ(gpu.inventory.mig, false);
    EXPECT_EQ(gpu.series.sm_clock_mhz.back(), 1395);
    EXPECT_EQ(gpu.series.power_w.back(), 691);
    EXPECT_EQ(gpu.series.temperature_c.back(), 61);
    const nvml::Functions api = driver.load();
    EXPECT_EQ(nvml_driver_version(api), "1.2.3");
    EXPECT_EQ(NvmlDevice("GPU-0", api).energy_j(), 5e6);
    EXPECT_EQ(NvmlDevice("GPU-2", api).energy_j(), std::nullopt);
    EXPECT_EQ(NvmlDevice("GPU-0", api).instant_power_w(), age == "new" ? std::optional(780.0) : std::nullopt);
  }
}

TEST(Nvml, TheNewerTemperatureIsPreferredWhereADriverHasBoth) {
  nvml::Functions api = MockDriver("new").load();
  api.DeviceGetTemperature = [](nvml::Device*, nvml::Sensor, unsigned* celsius) {
    *celsius = 1;
    return nvml::Result::success;
  };
  EXPECT_EQ(NvmlDevice("GPU-0", api).temperature_c(), 61);
}

TEST(Nvml, ALibraryThatIsMissingOrDoesNotStartGivesNothing) {
  EXPECT_EQ(nvml_driver_version(nvml::load_functions("/nowhere/libnvidia-ml.so.1")), "");
  const MockDriver driver("new");
  driver.card().loaded = false;
  const GpuRecord gpu = driver.examine();
  EXPECT_EQ(reasons_of(gpu.checks),
            (test::Words{"ECC errors are unknown", "row remaps are unknown", "slowdowns are unknown"}));
}

struct Finding {
  Change before;
  Change during;
  std::string check;
  CheckStatus status;
  std::string detail;
};

// clang-format off
const Finding kFindings[] = {
  {[](Card& card) { card.ecc_errors[1][0] = card.ecc_errors[1][1] = 2; }, {}, "ecc", warn, "before the test: 2"},
  {[](Card& card) { card.ecc_errors[1][1] = 3; }, {}, "ecc", warn, "lifetime: 3"},
  {{}, [](Card& card) { card.ecc_errors[1][0] = 1; }, "ecc", fail, "new uncorrectable ECC errors: 1"},
  {[](Card& card) { card.ecc_errors[1][0] = card.ecc_errors[1][1] = 2; }, [](Card& card) { card.ecc_errors[1][0] = 0; card.ecc_errors[1][1] = 3; }, "ecc", fail, "new uncorrectable ECC errors: 1"},
  {[](Card& card) { card.ecc_errors[0][1] = 90; }, [](Card& card) { card.ecc_errors[0][1] = 94; }, "ecc", pass, "corrected ones: 4"},
  {[](Card& card) { card.sram_threshold_exceeded = 1; }, {}, "sram", fail, "threshold"},
  {[](Card& card) { card.root = false; }, {}, "sram", skip, "root"},
  {[](Card& card) { card.corrected_rows = 5; card.uncorrectable_rows = 2; }, {}, "row_remap", pass, "5 for corrected errors, 2 for"},
  {{}, [](Card& card) { card.uncorrectable_rows = 1; }, "row_remap", fail, "newly remapped"},
  {{}, [](Card& card) { card.remap_pending = 1; }, "row_remap", fail, "is pending"},
  {[](Card& card) { card.remap_failed = 1; }, {}, "row_remap", fail, "could not be remapped"},
  {[](Card& card) { card.mig = true; }, {}, "row_remap", unknown, "MIG is on"},
  {[](Card& card) { card.channel_repair = 1; }, {}, "repair", fail, "of a memory channel is"},
  {{}, [](Card& card) { card.tpc_repair = 1; }, "repair", fail, "of a TPC is"},
  {[](Card& card) { card.recovery_action = 2; }, [](Card& card) { card.recovery_action = 0; }, "recovery", fail, "node reboot"},
  {{}, [](Card& card) { card.recovery_action = 1; }, "recovery", fail, "GPU reset"},
  {{}, [](Card& card) { card.recovery_action = 99; }, "recovery", fail, "action 99"},
  {[](Card& card) { card.limit_mw = 500'000; }, {}, "power_limit", warn, "500 W, and the card's default 700 W"},
  {[](Card& card) { card.reasons = 0x08; }, [](Card& card) { card.reasons = 0; }, "slowdown", pass, "in 1 reading, but"},
  {[](Card& card) { card.reasons = 0x20; }, [](Card& card) { card.reasons = 0; }, "slowdown", pass, "thermal slowdown showed in 1 reading"},
  {{}, [](Card& card) { card.reasons = 0x20; }, "slowdown", fail, "thermal"},
  {[](Card& card) { card.reasons = 0x40; }, [](Card& card) { card.reasons = 0; }, "slowdown", fail, "thermal"},
  {[](Card& card) { card.reasons = 0x80; }, [](Card& card) { card.reasons = 0; }, "slowdown", fail, "power-brake"},
};
// clang-format on

TEST(Nvml, EachReadingReachesItsCheckAndNoOther) {
  for (const Finding& finding : kFindings) {
    SCOPED_TRACE(finding.check + ": " + finding.detail);
    const MockDriver driver("new");
    if (finding.before) finding.before(driver.card());
    const GpuRecord gpu = driver.examine([&](Card& card, int /*reading*/) {
      if (finding.during) finding.during(card);
    });
    const Check check = check_named(gpu.checks, finding.check);
    EXPECT_EQ(check.status, finding.status);
    EXPECT_PRED2(test::contains, check.detail, finding.detail);
    EXPECT_EQ(reasons_of(gpu.checks).size(), finding.status > pass ? 1U : 0U);
  }
}

TEST(Nvml, AHardwareSlowdownFailsOnlyIfItLastsUnderLoad) {
  for (const char* age : {"old", "new"}) {
    const auto status_with = [&](std::string_view readings) {
      const auto set_bit = [&](Card& card, int at) { card.reasons = readings[at] == '#' ? 0x08 : 0; };
      return check_named(MockDriver(age).examine(set_bit).checks, "slowdown").status;
    };
    EXPECT_EQ(status_with("####..........#....#"), pass);
    EXPECT_EQ(status_with(".......#####........"), fail);
    EXPECT_EQ(status_with("...#.#.#.#.#........"), fail);
  }
}

TEST(Nvml, ScatteredSoftwareThermalReadingsAreAWarning) {
  const auto now_and_then = [](Card& card, int at) { card.reasons = at % 7 == 0 ? 0x20 : 0; };
  EXPECT_EQ(check_named(MockDriver("new").examine(now_and_then).checks, "slowdown").status, warn);
}

}  // namespace
}  // namespace fp8bench::bringup
