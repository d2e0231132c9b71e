#include "commands/bringup/counter_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "commands/bringup/card_models.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

// docs/bringup.md names the sources of these.
constexpr double kMostCorrectedErrors = 20e6;
constexpr std::int64_t kManyNewCorrectedErrors = 1000;
constexpr std::int64_t kMostRemappedRows = 512;
constexpr std::int64_t kSpareRowsOfBank = 8;
constexpr int kLastingThermalReadings = 3;

// The counters at both ends of the test.
struct Readings {
  Counters before;
  Counters after;

  // Absent if neither reading has the flag.
  [[nodiscard]] std::optional<bool> raised(std::optional<bool> Counters::*flag) const {
    return std::max(before.*flag, after.*flag);
  }

  [[nodiscard]] std::int64_t highest(std::optional<std::int64_t> Counters::*count) const {
    return std::max(before.*count, after.*count).value_or(0);
  }

  [[nodiscard]] std::optional<std::int64_t> new_corrected_errors() const {
    return std::max(rise(&Counters::corrected_ecc_errors), rise(&Counters::lifetime_corrected_ecc_errors));
  }

  [[nodiscard]] std::optional<std::int64_t> rise(std::optional<std::int64_t> Counters::*count) const {
    if (!(before.*count) || !(after.*count)) return std::nullopt;
    return std::max<std::int64_t>(*(after.*count) - *(before.*count), 0);
  }
};

// Where a worker's death unloads the driver, only the lifetime's count keeps the error that killed it.
Check check_ecc(const Readings& read, const Inventory& card) {
  const auto added = std::max(read.rise(&Counters::uncorrectable_ecc_errors),
                              read.rise(&Counters::lifetime_uncorrectable_ecc_errors));
  if (added > 0) return {"ecc", fail, fmt::format("new uncorrectable ECC errors: {}", *added)};
  if (const auto earlier = read.before.uncorrectable_ecc_errors; earlier > 0)
    return {"ecc", warn, fmt::format("uncorrectable ECC errors from before the test: {}", *earlier)};
  if (const auto earlier = read.before.lifetime_uncorrectable_ecc_errors; earlier > 0)
    return {"ecc", warn, fmt::format("uncorrectable ECC errors in the card's lifetime: {}", *earlier)};
  if (!added && has_no_ecc_by_design(card)) return {"ecc", skip, "this model runs without ECC"};
  if (!added)
    return {"ecc", unknown,
            card.ecc == false ? "ECC errors are unknown: ECC is off" : "ECC errors are unknown"};
  const auto corrected = read.new_corrected_errors();
  return {"ecc", pass,
          "no uncorrectable ECC error; new corrected ones: " +
              (corrected ? std::to_string(*corrected) : "unknown")};
}

Check check_corrected_errors(const Readings& read, const Series& series) {
  constexpr double kDayS = 86400;
  const auto finding = [](CheckStatus status, std::int64_t count, const std::string& when) {
    return Check{"corrected_ecc", status, fmt::format("{} corrected ECC errors {}", count, when)};
  };
  const std::optional<std::int64_t> added = read.new_corrected_errors();
  const double load_s = std::max(series.time_s.empty() ? 0 : series.time_s.back(), 1.0);
  const std::string in_test = fmt::format("in {:g} s of load", load_s);
  const bool many = added >= kManyNewCorrectedErrors;
  if (many && static_cast<double>(*added) / load_s * kDayS > kMostCorrectedErrors)
    return finding(fail, *added, in_test + ", which is a storm");
  if (const auto count = read.highest(&Counters::corrected_ecc_errors);
      static_cast<double>(count) > kMostCorrectedErrors)
    return finding(fail, count, "since the driver was loaded");
  if (const auto count = read.highest(&Counters::lifetime_corrected_ecc_errors);
      static_cast<double>(count) > kMostCorrectedErrors)
    return finding(warn, count, "in the card's lifetime");
  if (!added) return {"corrected_ecc", skip, "corrected ECC errors are not counted"};
  return finding(many ? warn : pass, *added, in_test);
}

Check check_sram(const Readings& read) {
  const std::optional<bool> exceeded = read.raised(&Counters::sram_threshold_exceeded);
  if (!exceeded) return {"sram", skip, "the driver does not give the SRAM's state, or only to root"};
  if (*exceeded) return {"sram", fail, "uncorrectable SRAM errors have passed the card's threshold"};
  return {"sram", pass, "SRAM errors are within the card's threshold"};
}

Check check_row_remaps(const Readings& read, const Inventory& card) {
  if (read.raised(&Counters::row_remap_failed) == true)
    return {"row_remap", fail, "a memory row could not be remapped"};
  if (read.raised(&Counters::row_remap_pending) == true)
    return {"row_remap", fail, "a row remap is pending, which takes a reset of the GPU"};
  if (const auto added = read.rise(&Counters::uncorrectable_remapped_rows); added > 0)
    return {"row_remap", fail, fmt::format("rows newly remapped for uncorrectable errors: {}", *added)};
  const std::int64_t corrected = read.highest(&Counters::corrected_remapped_rows);
  const std::int64_t uncorrectable = read.highest(&Counters::uncorrectable_remapped_rows);
  const std::string so_far = fmt::format(
      "rows remapped so far: {} for corrected errors, {} for uncorrectable ones", corrected, uncorrectable);
  if (uncorrectable >= kMostRemappedRows) return {"row_remap", fail, so_far};
  if (corrected + uncorrectable >= kSpareRowsOfBank) return {"row_remap", warn, so_far};
  const Counters& now = read.after;
  if (!now.row_remap_failed || !now.row_remap_pending) {
    if (has_no_ecc_by_design(card)) return {"row_remap", skip, "this model runs without ECC"};
    return {"row_remap", unknown,
            card.mig == true ? "row remaps are unknown: MIG is on" : "row remaps are unknown"};
  }
  std::string detail = "no row remap is pending or has failed";
  if (now.corrected_remapped_rows && now.uncorrectable_remapped_rows) detail += "; " + so_far;
  return {"row_remap", pass, detail};
}

Check check_repairs(const Readings& read) {
  const std::optional<bool> channel = read.raised(&Counters::channel_repair_pending);
  const std::optional<bool> tpc = read.raised(&Counters::tpc_repair_pending);
  if (!channel && !tpc) return {"repair", skip, "the driver does not give pending repairs"};
  std::vector<std::string> units;
  if (channel == true) units.emplace_back("a memory channel");
  if (tpc == true) units.emplace_back("a TPC");
  if (units.empty()) return {"repair", pass, "no repair is pending"};
  return {"repair", fail, fmt::format("the repair of {} is pending", joined(units, " and "))};
}

Check check_recovery(const Readings& read) {
  for (const std::optional<std::string>& action : {read.after.recovery_action, read.before.recovery_action}) {
    if (action && action != "none") return {"recovery", fail, "the driver asks for a recovery: " + *action};
  }
  if (!read.before.recovery_action && !read.after.recovery_action)
    return {"recovery", skip, "the driver does not give a recovery action"};
  return {"recovery", pass, "the driver asks for no recovery"};
}

Check check_slowdowns(const GpuRecord& gpu) {
  if (!gpu.slowdowns) return {"slowdown", unknown, "slowdowns are unknown"};
  if (!gpu.slowdowns->empty()) return {"slowdown", fail, joined(*gpu.slowdowns, " and ") + " slowdown"};
  const auto passing = [](CheckStatus status, const char* kind, int readings) {
    return Check{"slowdown", status,
                 fmt::format("a {} slowdown showed in {}, but did not last under load", kind,
                             counted(readings, "reading"))};
  };
  if (const int readings = gpu.software_thermal_readings; readings > 0)
    return passing(readings >= kLastingThermalReadings ? warn : pass, "software thermal", readings);
  if (gpu.hardware_slowdown_readings > 0) return passing(pass, "hardware", gpu.hardware_slowdown_readings);
  return {"slowdown", pass, "no hardware, thermal or power-brake slowdown"};
}

}  // namespace

std::vector<Check> check_counters(const GpuRecord& gpu) {
  const Readings read{gpu.counters_before, gpu.counters_after.value_or(Counters{})};
  return {check_ecc(read, gpu.inventory),
          check_corrected_errors(read, gpu.series),
          check_sram(read),
          check_row_remaps(read, gpu.inventory),
          check_repairs(read),
          check_recovery(read),
          check_slowdowns(gpu)};
}

}  // namespace fp8bench::bringup
