// What a trip through FP8 and back costs a tensor.
#pragma once

#include <optional>

#include "numerics/judge/claim.hpp"

namespace fp8bench {

// Adds the error and the shares of lost values to a verdict that has an accuracy, and applies the tolerance.
// The values are dequantized here, to the type `wide`.
void judge_round_trip(Verdict& verdict, Backend& backend, const ScaledMatrix& quantized, Element wide,
                      const std::optional<Matrix>& input, const std::optional<Tolerance>& tolerance);

// The same as a verdict of its own, for values that are known to be right.
Verdict measure_round_trip(Backend& backend, const ScaledMatrix& quantized, Element wide,
                           const std::optional<Matrix>& input, const Claim& claim);

}  // namespace fp8bench
