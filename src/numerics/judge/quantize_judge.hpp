// Judges every element and scale of a quantization or a dequantization.
#pragma once

#include <optional>

#include "numerics/judge/claim.hpp"

namespace fp8bench {

// No one byte is wrong everywhere in FP8, so this fills the values, and dynamic scales, each with something
// that is wrong in its place. Call it before a checked launch, with the input and any static scale in place.
void poison_quantized(Backend& backend, const QuantizeProblem& problem, const QuantizeBuffers& buffers);
void poison_quantized(Backend& backend, const QuantizeProblem& problem, const Matrix& input,
                      const ScaledMatrix& result);

Verdict judge_quantize(Backend& backend, const Matrix& input, const ScaledMatrix& result, const Claim& claim);

// `input` is what was quantized, if known, and gives the round-trip error.
Verdict judge_dequantize(Backend& backend, const ScaledMatrix& quantized, const Matrix& out,
                         const std::optional<Matrix>& input, const Claim& claim);

}  // namespace fp8bench
