// Finds the arithmetic that gave a GEMM result, where the producer does not declare it.
#pragma once

#include <optional>
#include <vector>

#include "numerics/judge/expectations.hpp"

namespace fp8bench {

// A comparison that has been made on every element, and the match that it stands for if it found no miss.
struct Attempt {
  Match match = Match::none;
  GemmComparison comparison;
  Facts facts;
};

// `match` is `exact` or `rounding`.
GemmComparison model_comparison(Match match, const Arithmetic& arithmetic);

// Whether adding the bias after the rounding to the output's type can make a difference.
bool can_add_bias_late(const Factors& factors, Element out);

// What a GPU's libraries, or on Hopper our kernels, make of these factors.
Arithmetic usual_arithmetic(const TensorCore& core, Accumulate accumulate, const Factors& factors);

// The unsplit arithmetics that a claim allows, the likeliest first. A `fast` claim is also met by `precise`
// sums, but not the reverse.
std::vector<Arithmetic> allowed_families(const Claim& claim, const Factors& factors);

// The usual K splits and scale orders of these unsplit arithmetics, the likeliest first.
std::vector<Arithmetic> usual_arithmetics(const std::vector<Arithmetic>& families, const Factors& factors,
                                          Element out);

// The first candidate that is `exact`, or else one that is `rounding`. Each is first tried on `sample`, which
// has observed the result.
std::optional<Attempt> find_arithmetic(Expectations& expectations, GemmSample& sample,
                                       const GemmResults& results, const std::vector<Arithmetic>& candidates);

}  // namespace fp8bench
