#include "bench/sweep/pins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace fp8bench {

std::string adopt_timing(Plan& plan, const std::vector<Report>& baselines) {
  const auto timed = std::find_if(baselines.begin(), baselines.end(), [](auto& it) { return it.timing; });
  if (timed == baselines.end()) return "";
  std::vector<std::string> changes;
  for (const auto& [key, member] : {std::pair{"cublaslt_search", &TimingMethod::cublaslt_search},
                                    std::pair{"steady", &TimingMethod::steady}}) {
    const bool theirs = *timed->timing.*member;
    if (plan.given.contains(key) || plan.timing.*member == theirs) continue;
    plan.timing.*member = theirs;
    changes.push_back(fmt::format("timing.{} is {}", key, theirs));
  }
  if (changes.empty()) return "";
  return fmt::format("as in the baseline, {}; record a baseline without --baseline to move to the defaults",
                     joined(changes, " and "));
}

std::map<std::string, Pins> pins_in(const std::vector<Report>& baselines, const Report& current) {
  std::map<std::string, Pins> pins;
  for (const Report& baseline : baselines) {
    if (!baseline.timing || !current.timing || baseline.device.name != current.device.name) continue;
    // Another version of the library may mean other kernels by the same numbers.
    const bool same_choice = baseline.tool.cublaslt == current.tool.cublaslt &&
                             baseline.timing->cublaslt_search == current.timing->cublaslt_search;
    for (const Row& row : baseline.rows) {
      if (!row.time_us || row.disturbed) continue;
      Pins& of_case = pins[row.id];
      if (same_choice) of_case.variants.emplace(row.kernel, row.variant);
      if (baseline.timing->steady && !of_case.steady) of_case.steady = row.steady;
    }
  }
  return pins;
}

}  // namespace fp8bench
