#include "bench/runner/chain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/names.hpp"

namespace fp8bench {

Verdict chain_verdict(const std::vector<StepVerdict>& steps, Verdict whole) {
  Accuracy& sum = *whole.accuracy;
  sum.checked = 0;
  sum.arithmetic.clear();
  for (const auto& [step, verdict] : steps) {
    const Accuracy& own = *verdict.accuracy;
    sum.match = std::max(sum.match, own.match);
    sum.bound_width = std::max(sum.bound_width, own.bound_width);
    sum.checked += own.checked;
    sum.non_finite += own.non_finite;
    sum.arithmetic += fmt::format("{}{}: {}", sum.arithmetic.empty() ? "" : ", ", step, name_of(*own.match));
    for (const std::string& note : verdict.notes)
      whole.notes.push_back(fmt::format("in the {}: {}", step, note));
  }
  return whole;
}

}  // namespace fp8bench
