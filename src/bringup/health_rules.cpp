#include "bringup/health_rules.hpp"

#include <fmt/format.h>

#include "record/groups.hpp"
#include "text/text.hpp"

namespace fp8bench::bringup {

using enum CheckStatus;

Check check_ecc(const GpuRecord& gpu) {
  const Counters& before = gpu.counters_before;
  const Counters after = gpu.counters_after.value_or(Counters{});
  if (!before.uncorrectable_ecc_errors || !after.uncorrectable_ecc_errors) {
    return {"ecc", unknown,
            gpu.inventory.ecc == false ? "ECC errors are unknown: ECC is off" : "ECC errors are unknown"};
  }
  const std::int64_t earlier = *before.uncorrectable_ecc_errors;
  const std::int64_t added = *after.uncorrectable_ecc_errors - earlier;
  if (added > 0) return {"ecc", fail, fmt::format("new uncorrectable ECC errors: {}", added)};
  if (earlier > 0)
    return {"ecc", warn, fmt::format("uncorrectable ECC errors from before the test: {}", earlier)};
  const std::string corrected =
      before.corrected_ecc_errors && after.corrected_ecc_errors
          ? std::to_string(*after.corrected_ecc_errors - *before.corrected_ecc_errors)
          : "unknown";
  return {"ecc", pass, "no uncorrectable ECC error; new corrected ones: " + corrected};
}

Check check_row_remaps(const GpuRecord& gpu) {
  const Counters& before = gpu.counters_before;
  const Counters after = gpu.counters_after.value_or(Counters{});
  if (before.row_remap_failed == true || after.row_remap_failed == true) {
    return {"row_remap", fail, "a memory row could not be remapped"};
  }
  if (before.row_remap_pending == true || after.row_remap_pending == true) {
    return {"row_remap", fail, "a row remap is pending, which takes a reset of the GPU"};
  }
  if (!after.row_remap_failed || !after.row_remap_pending)
    return {"row_remap", unknown, "row remaps are unknown"};
  return {"row_remap", pass, "no row remap is pending or has failed"};
}

Check check_slowdowns(const GpuRecord& gpu) {
  if (!gpu.slowdowns) return {"slowdown", unknown, "slowdowns are unknown"};
  if (gpu.slowdowns->empty()) return {"slowdown", pass, "no hardware, thermal or power-brake slowdown"};
  return {"slowdown", fail, joined(*gpu.slowdowns, " and ") + " slowdown"};
}

}  // namespace fp8bench::bringup
