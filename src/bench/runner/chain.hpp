// One verdict for a layer whose steps were judged one by one.
#pragma once

#include <string>
#include <vector>

#include "base/core/verdict.hpp"

namespace fp8bench {

struct StepVerdict {
  std::string step;
  Verdict verdict;
};

// All `steps` have passed, and `whole` has the layer's error. The chain is no better than its worst step, so
// it gets the loosest match, the widest bound and the largest kernel error, and `arithmetic` lists each
// step's match.
Verdict chain_verdict(const std::vector<StepVerdict>& steps, Verdict whole);

}  // namespace fp8bench
