// Judges every element and scale of a quantization or a dequantization.
#pragma once

#include <optional>

#include "core/case.hpp"
#include "core/verdict.hpp"
#include "reference/backend.hpp"
#include "reference/operands.hpp"

namespace fp8bench {

// What is known of a result's origin, and what is asked of it. Whatever is absent is searched for.
struct QuantizeClaim {
  std::optional<Recipe> recipe;
  std::optional<ScaleFormat> scale_format;
  bool static_scale = false;         // the scale was given, so it need not follow from the input
  std::optional<float> given_scale;  // what a static scale must still be after the launch
  Match required = Match::bounded;
  bool poisoned = false;      // by poison_quantized(), or for a dequantization with kPoisonByte
  bool may_be_older = false;  // an earlier release of the recipe's engine is as good
  std::optional<Tolerance> tolerance;
  std::optional<DataSource> representable;  // the input's source, whose scales and bytes must come back
};

// For a poisoned quantization in a case, which must be `exact`. Only where it `is_result` of the case do the
// tolerance and `representable` data apply to it.
QuantizeClaim quantize_claim(const Case& spec, const QuantizeProblem& problem, bool is_result);

// No one byte is wrong everywhere in FP8, so this fills the values, and dynamic scales, each with something
// that is wrong in its place. Call it before a checked launch, with the input and any static scale in place.
void poison_quantized(Backend& backend, const QuantizeProblem& problem, const QuantizeBuffers& buffers);

Verdict judge_quantize(Backend& backend, const Matrix& input, const ScaledMatrix& result,
                       const QuantizeClaim& claim);

// `input` is what was quantized, if known, and gives the round-trip error. Of the claim, only `poisoned` and
// `tolerance` count.
Verdict judge_dequantize(Backend& backend, const ScaledMatrix& quantized, const Matrix& out,
                         const std::optional<Matrix>& input, const QuantizeClaim& claim);

}  // namespace fp8bench
