// The arithmetic of the fused quantizers, and the surveys of their results.
//
// Kernels' exp, rsqrt and sums are approximate. So each value is a range: the fp64 value with some slack,
// taken through the stated roundings. A byte or a scale is right if something in the range gives it.
#pragma once

#include "kernels/fused/problem.hpp"
#include "numerics/backend/quantize_surveys.hpp"

namespace fp8bench {

// Relative; 8 ulps of fp32.
inline constexpr double kProducerError = 0x1p-20;

struct FusedInputs {
  Producer producer = Producer::swiglu;
  Fusion fusion;
  Matrix input;
  Matrix weight;    // 1 x K
  Matrix residual;  // where the fusion has one

  [[nodiscard]] constexpr Extent extent() const {
    return {input.rows, producer == Producer::swiglu ? input.columns / 2 : input.columns};
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE float rounded_from(Rounding least, float value) const {
    return fusion.rounding >= least ? round_to(input.type, value) : value;
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE float sum(int64_t row, int64_t column) const {
    return fusion.residual ? input.at(row, column) + residual.at(row, column) : input.at(row, column);
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE float z(int64_t row, int64_t column) const {
    return rounded_from(Rounding::each, sum(row, column));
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
      const double z = inputs.z(row, column);
      squares += z * z;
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

// Both producers give `first * second`, where the first is approximate.
struct FusedJob {
  FusedInputs inputs;
  Matrix means;
  FusedValues to;

  [[nodiscard]] constexpr Extent extent() const { return inputs.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    const Factors factors = inputs.producer == Producer::swiglu ? swiglu(row, column) : rmsnorm(row, column);
    const auto end = [&](double first) {
      const float product = inputs.rounded_from(Rounding::each, static_cast<float>(first)) * factors.second;
      return inputs.rounded_from(Rounding::result, product);
    };
    const float near = end(factors.may_vanish ? 0 : factors.first * (1 - factors.slack));
    to.exact.set(row, column, static_cast<float>(factors.first * factors.second));
    to.near.set(row, column, fabsf(near) < kLeastNormal ? 0 : near);
    to.far.set(row, column, end(factors.first * (1 + factors.slack)));
    if (inputs.fusion.residual) to.sums.set(row, column, inputs.sum(row, column));
  }

 private:
  static constexpr float kLeastNormal = 0x1p-126F;  // fast arithmetic flushes what is smaller

  struct Factors {
    double first;
    float second;
    double slack = kProducerError;
    bool may_vanish = false;
  };

  [[nodiscard]] FP8BENCH_HOST_DEVICE Factors swiglu(int64_t row, int64_t column) const {
    const Fusion& fusion = inputs.fusion;
    const bool interleaved = fusion.gate_layout == GateLayout::interleaved;
    const float left = inputs.input.at(row, interleaved ? 2 * column : column);
    const float right = inputs.input.at(row, interleaved ? 2 * column + 1 : column + extent().columns);
    const bool up_first = fusion.gate_layout == GateLayout::up_first;
    const float limit = fusion.swiglu_limit;
    const float gate = smaller(up_first ? right : left, limit);
    const float up = larger(smaller(up_first ? left : right, limit), -limit);
    const bool gpt_oss = fusion.activation == Activation::gpt_oss;
    const double power = (gpt_oss ? 1.702 : 1.0) * gate;
    const double sigmoid = 1 / (1 + exp(-power));
    // exp() magnifies the two roundings of its argument, as far as the sigmoid depends on it.
    const double magnified = (1 - sigmoid) * smaller(fabs(power), 128.0) * 0x1p-22;
    return {gate * sigmoid, gpt_oss ? up + 1 : up, kProducerError + magnified, sigmoid < 2 * kLeastNormal};
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE Factors rmsnorm(int64_t row, int64_t column) const {
    const double rms = sqrt(static_cast<double>(means.at(row, 0)) + inputs.fusion.epsilon);
    return {inputs.z(row, column) / rms, inputs.weight.at(0, column)};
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

  [[nodiscard]] constexpr Extent extent() const { return scales.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    const double least = quantizer.scale(least_amax.at(row, column));
    const double most = quantizer.scale(most_amax.at(row, column));
    const double found = scales.at(row, column);
    const bool finite = facts.count(most, found);
    if (found >= least * (1 - kDivisionError) && found <= most * (1 + kDivisionError)) return;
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
    if (identical(found, near) || identical(found, far)) return;
    if (found >= smaller(near, far) && found <= larger(near, far)) return;
    const std::uint32_t poison = fp8_poison(quantizer.fp8, encode(quantizer.fp8, far));
    facts.misses.add({row, column, far, found}, poisoned && result.values.code(row, column) == poison, tiles);
  }
};

}  // namespace fp8bench
