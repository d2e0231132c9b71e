#include "bringup/counter_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/text.hpp"

namespace fp8bench::bringup {
namespace {

using enum CheckStatus;

// The counters at both ends of the test.
struct Readings {
  Counters before;
  Counters after;

  // Absent if neither reading has the flag.
  [[nodiscard]] std::optional<bool> raised(std::optional<bool> Counters::*flag) const {
    return std::max(before.*flag, after.*flag);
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
  if (!added)
    return {"ecc", unknown,
            card.ecc == false ? "ECC errors are unknown: ECC is off" : "ECC errors are unknown"};
  const auto corrected = std::max(read.rise(&Counters::corrected_ecc_errors),
                                  read.rise(&Counters::lifetime_corrected_ecc_errors));
  return {"ecc", pass,
          "no uncorrectable ECC error; new corrected ones: " +
              (corrected ? std::to_string(*corrected) : "unknown")};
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
  const Counters& now = read.after;
  if (!now.row_remap_failed || !now.row_remap_pending) {
    return {"row_remap", unknown,
            card.mig == true ? "row remaps are unknown: MIG is on" : "row remaps are unknown"};
  }
  std::string detail = "no row remap is pending or has failed";
  if (now.corrected_remapped_rows && now.uncorrectable_remapped_rows) {
    detail += fmt::format("; rows remapped so far: {} for corrected errors, {} for uncorrectable ones",
                          *now.corrected_remapped_rows, *now.uncorrectable_remapped_rows);
  }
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
  if (gpu.hardware_slowdown_readings == 0)
    return {"slowdown", pass, "no hardware, thermal or power-brake slowdown"};
  return {"slowdown", pass,
          fmt::format("a hardware slowdown showed in {}, but did not last under load",
                      counted(gpu.hardware_slowdown_readings, "reading"))};
}

}  // namespace

std::vector<Check> check_counters(const GpuRecord& gpu) {
  const Readings read{gpu.counters_before, gpu.counters_after.value_or(Counters{})};
  return {check_ecc(read, gpu.inventory),
          check_sram(read),
          check_row_remaps(read, gpu.inventory),
          check_repairs(read),
          check_recovery(read),
          check_slowdowns(gpu)};
}

}  // namespace fp8bench::bringup
