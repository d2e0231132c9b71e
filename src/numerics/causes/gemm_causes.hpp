// Names the fault that gave a GEMM result, if replaying a known one on a sample gives that result.
#pragma once

#include <string>

#include "numerics/backend/facts.hpp"
#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench {

struct GemmCause {
  std::string name;      // for `accuracy.cause`; empty where no known fault gives the result
  std::string sentence;  // what happened; without a name, what a fit says, if anything
  double gain = 0;       // less 1, where one holds for every element
};

// For a wrong result, whose wrong elements are `misses`.
GemmCause find_cause(Backend& backend, const GemmInputs& inputs, const Matrix& out, const Claim& claim,
                     const Misses& misses);

// For a result that is only within the bound of an accumulation: a fault that is small enough for that, and
// gives its very bits. It has no name if too few outputs show it.
GemmCause find_hidden_cause(Backend& backend, const GemmInputs& inputs, const Matrix& out, const Claim& claim,
                            Accumulate bound);

}  // namespace fp8bench
