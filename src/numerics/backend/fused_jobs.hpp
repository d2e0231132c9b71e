// The arithmetic of the fused quantizers, and the surveys of their results.
//
// Kernels' exp, rsqrt and sums are approximate. So each value is a range: the fp64 value with some slack,
// taken through the stated roundings. A byte or a scale is right if something in the range gives it.
#pragma once

#include "numerics/backend/quantize_surveys.hpp"
#include "numerics/model/roundings.hpp"

namespace fp8bench {

// Relative; 8 ulps of fp32.
inline constexpr double kProducerError = 0x1p-20;

struct FusedInputs {
  Producer producer = Producer::swiglu;
  Fusion fusion;
  Matrix input;
  Matrix weight;       // 1 x K
  Matrix residual;     // where the fusion has one
  Matrix row_weights;  // 1 x M, where a router's weights multiply the input
  Roundings roundings = roundings_of(fusion.rounding);
  // From 0 up, the input is the producer's own exact result, and a kernel's may be off by this share.
  float input_tolerance = -1;

  [[nodiscard]] constexpr Extent extent() const {
    const bool activates = producer == Producer::swiglu && input_tolerance < 0;
    return {input.rows, activates ? input.columns / fusion.activation_inputs() : input.columns};
  }
  [[nodiscard]] constexpr bool has(Roundings where) const { return (roundings & where) != 0; }
  [[nodiscard]] FP8BENCH_HOST_DEVICE double rounded(Roundings where, double value) const {
    return has(where) ? round_to(input.type, static_cast<float>(value)) : value;
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE float sum(int64_t row, int64_t column) const {
    return fusion.residual ? input.at(row, column) + residual.at(row, column) : input.at(row, column);
  }
};

// For each row. The mean is kept in fp32, so it overflows and underflows about where a kernel's does.
struct MeanSquareJob {
  FusedInputs inputs;
  Matrix means;

  [[nodiscard]] constexpr Extent extent() const { return means.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t /*column*/) const {
    double squares = 0;
    for (int64_t column = 0; column < inputs.input.columns; ++column) {
      const double z = inputs.rounded(place::kSumInMean, inputs.sum(row, column));
      squares += inputs.rounded(place::kArgument, z * z);
    }
    means.set(row, 0, static_cast<float>(squares / static_cast<double>(inputs.input.columns)));
  }
};

// fp32 planes of the result's shape.
struct FusedValues {
  Matrix exact;  // with no slack, and not rounded after the inputs
  Matrix near;   // the range's end that is nearer to zero
  Matrix far;
  Matrix sums;  // x + residual, if there is one
};

// The planes may hold only some of the columns, from `left` on.
struct FusedJob {
  FusedInputs inputs;
  Matrix means;
  FusedValues to;
  int64_t left = 0;

  [[nodiscard]] constexpr Extent extent() const { return to.exact.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t at) const {
    const int64_t column = left + at;
    const Terms terms = inputs.input_tolerance >= 0           ? given(row, column)
                        : inputs.producer == Producer::swiglu ? activation(row, column)
                                                              : norm(row, column);
    const auto other = static_cast<float>(inputs.rounded(place::kOther, terms.other));
    const auto end = [&](double factor) {
      factor = inputs.rounded(place::kFactor, factor);
      const double product =
          inputs.has(place::kValueTimesOther)
              ? inputs.rounded(place::kValueTimesOther, terms.value * other) * factor
              : static_cast<float>(inputs.rounded(place::kValueTimesFactor, terms.value * factor)) * other;
      return static_cast<float>(inputs.rounded(place::kResult, product));
    };
    const float near = end(terms.least);
    to.exact.set(row, at, static_cast<float>(terms.value * terms.factor * terms.other));
    to.near.set(row, at, fabsf(near) < kLeastNormal ? 0 : near);
    to.far.set(row, at, end(terms.most));
    if (to.sums.columns > 0) to.sums.set(row, at, inputs.sum(row, column));
  }

 private:
  static constexpr float kLeastNormal = 0x1p-126F;  // fast arithmetic flushes what is smaller

  // As roundings.hpp names them, with the range in which a kernel's factor may lie.
  struct Terms {
    float value;
    float other;
    double factor;
    double least;
    double most;
  };

  [[nodiscard]] FP8BENCH_HOST_DEVICE Terms given(int64_t row, int64_t column) const {
    const double slack = inputs.input_tolerance;
    return {inputs.input.at(row, column), 1, 1, 1 - slack, 1 + slack};
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE Terms activation(int64_t row, int64_t column) const {
    const Fusion& fusion = inputs.fusion;
    const float weight = inputs.row_weights.data == nullptr ? 1 : inputs.row_weights.at(0, row);
    const float limit = fusion.swiglu_limit;
    if (fusion.activation == Activation::relu2) {
      const float positive = larger(smaller(inputs.input.at(row, column) * weight, limit), 0.0F);
      return {positive, positive, 1, 1, 1};
    }
    const bool interleaved = fusion.gate_layout == GateLayout::interleaved;
    const float first = inputs.input.at(row, interleaved ? 2 * column : column) * weight;
    const float second =
        inputs.input.at(row, interleaved ? 2 * column + 1 : column + inputs.input.columns / 2) * weight;
    const bool up_first = fusion.gate_layout == GateLayout::up_first;
    const float gate = smaller(up_first ? second : first, limit);
    const float up = larger(smaller(up_first ? first : second, limit), -limit);
    double factor = 0;
    double slack = inputs.has(place::kQuickTanh) ? 0x1p-12 : 0;
    if (fusion.activation == Activation::gelu) {
      factor = erfc(gate * -0.7071067811865476) / 2;
      slack += 0x1p-21;  // 1 + erf() cancels
    } else {
      const bool by_tanh = fusion.activation == Activation::gelu_tanh;
      const double slope = by_tanh ? 1.5957691216057308 * (1 + 0.044715 * gate * gate)
                           : fusion.activation == Activation::gpt_oss ? 1.702
                                                                      : 1;
      const double power = inputs.rounded(place::kArgument, slope * gate);
      factor = 1 / (1 + exp(-power));
      // exp() magnifies the roundings of its argument, as far as the sigmoid depends on it.
      slack += factor * (1 - factor) * smaller(fabs(power), 128.0) * (by_tanh ? 0x1p-21 : 0x1p-22);
      if (by_tanh) slack += 0x1p-22;  // 1 + tanh() cancels
    }
    slack += factor * kProducerError;
    return {gate, fusion.activation == Activation::gpt_oss ? up + 1 : up, factor,
            factor < 2 * kLeastNormal ? 0 : larger(factor - slack, 0.0), factor + slack};
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE Terms norm(int64_t row, int64_t column) const {
    const double mean = means.at(row, 0);
    const float epsilon = inputs.fusion.epsilon;
    const double factor = 1 / sqrt(mean + epsilon);
    // A mean or a root that is about to be rounded may fall on either side.
    const auto end = [&](double error) {
      if (!inputs.has(place::kArgument | place::kRoot)) return factor * (1 + error);
      const double square =
          inputs.rounded(place::kArgument, inputs.rounded(place::kArgument, mean * (1 - error)) + epsilon);
      return (1 + error) / inputs.rounded(place::kRoot, sqrt(square) * (1 - error));
    };
    const float weight = inputs.weight.at(0, column);
    return {static_cast<float>(inputs.rounded(place::kSum, inputs.sum(row, column))),
            inputs.fusion.norm == Norm::gemma ? 1 + weight : weight, factor, end(-kProducerError),
            end(kProducerError)};
  }
};

// Dynamic scales against those of the least and the greatest amax.
struct ScaleRangeSurvey {
  Quantizer quantizer;
  Matrix least_amax;
  Matrix most_amax;
  Matrix scales;
  bool any_for_zeros = false;  // a group of zeros may have any finite scale
  bool poisoned = false;
  TileMarks tiles;
  Matrix amax_with_nan;  // as in ScaleSurvey

  [[nodiscard]] constexpr Extent extent() const { return scales.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    const double least = quantizer.scale(least_amax.at(row, column));
    const double most = quantizer.scale(most_amax.at(row, column));
    const double found = scales.at(row, column);
    const bool finite = facts.count(most, found);
    if (found >= least * (1 - kDivisionError) && found <= most * (1 + kDivisionError)) return;
    if (may_be_nan(found, amax_with_nan, row, column)) return;
    if (any_for_zeros && finite && found >= 0 && most_amax.at(row, column) == 0) return;
    facts.misses.add({row, column, most, found},
                     poisoned && scales.code(row, column) == wide_poison(scales.type), tiles);
  }
};

// FP8 values, given the scales that came with them.
struct CodeRangeSurvey {
  Quantizer quantizer;
  FusedValues values;
  ScaledMatrix result;
  bool poisoned = false;
  TileMarks tiles;

  [[nodiscard]] constexpr Extent extent() const { return result.values.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    const float scale = result.scale_at(row, column);
    const double slack = scale == binade_of(scale) ? 0 : kDivisionError;  // a power of two divides exactly
    const auto quantized = [&](float value, double error) {
      const double quotient = scale == 0 ? (std::isnan(value) ? value : 0) : value / (scale * (1 - error));
      return decode(quantizer.fp8, quantizer.code_of(static_cast<float>(quotient)));
    };
    const float near = quantized(values.near.at(row, column), -slack);
    const float far = quantized(values.far.at(row, column), slack);
    const float found = result.values.at(row, column);
    facts.count(far, found);
    if (std::isnan(scale) && result.scales.type == Element::e8m0) return;
    if (identical(found, near) || identical(found, far)) return;
    if (found >= smaller(near, far) && found <= larger(near, far)) return;
    const std::uint32_t poison = fp8_poison(quantizer.fp8, encode(quantizer.fp8, far));
    facts.misses.add({row, column, far, found}, poisoned && result.values.code(row, column) == poison, tiles);
  }
};

}  // namespace fp8bench
