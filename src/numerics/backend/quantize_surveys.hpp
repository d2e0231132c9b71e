// The surveys of quantized tensors. A backend calls survey(row, column, facts) once for each place in
// survey.extent(), and merges the facts.
#pragma once

#include "numerics/backend/operand_jobs.hpp"

namespace fp8bench {

// How far, relatively, an approximate division may take a scale or a scaled value.
inline constexpr double kDivisionError = 0x1p-20;

struct ScaleRange {
  double least = 1;
  double most = 0;
};

FP8BENCH_HOST_DEVICE inline bool may_be_nan(double scale, const Matrix& amax_with_nan, int64_t row,
                                            int64_t column) {
  return std::isnan(scale) && amax_with_nan.data != nullptr && !std::isfinite(amax_with_nan.at(row, column));
}

// Dynamic scales against a recipe's, or against those that `representable` data was made with.
struct ScaleSurvey {
  Quantizer quantizer;
  Matrix amax;
  Matrix scales;
  double relative_error = 0;
  bool poisoned = false;
  bool against_origin = false;
  Generator origin;
  ScaleRange of_zeros;  // what else is right where amax is 0
  TileMarks tiles;
  Matrix amax_with_nan;  // if set, a group that has a NaN or an infinity may have a NaN for its scale

  [[nodiscard]] constexpr Extent extent() const { return scales.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    const double expected =
        against_origin ? origin.scale(row, column) : quantizer.scale(amax.at(row, column));
    const double found = scales.at(row, column);
    const bool finite = facts.count(expected, found);
    if (expected != 0) ++facts.non_zero;
    if (found == expected || (finite && fabs(found - expected) <= relative_error * expected)) return;
    if (may_be_nan(found, amax_with_nan, row, column)) return;
    if (of_zeros.least <= found && found <= of_zeros.most && amax.at(row, column) == 0) return;
    facts.misses.add({row, column, expected, found},
                     poisoned && scales.code(row, column) == wide_poison(scales.type), tiles);
  }
};

// FP8 values, given the scales that came with them.
struct CodeSurvey {
  enum class Test : std::uint8_t { exact, bounded, origin };

  QuantizeJob job;
  Test test = Test::exact;
  bool poisoned = false;
  Generator origin;
  TileMarks tiles;
  int64_t only_row = -1;

  [[nodiscard]] constexpr Extent extent() const {
    return only_row < 0 ? job.extent() : Extent{1, job.input.columns};
  }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    row = larger(row, only_row);
    const Element format = job.quantizer.fp8;
    const std::uint32_t right_code = job.right_code(row, column);
    const std::uint32_t code = job.result.values.code(row, column);
    const float expected = test == Test::origin ? origin.fp8_value(row, column) : decode(format, right_code);
    const float found = decode(format, code);
    facts.count(expected, found);
    if (identical(expected, found) || excused(expected, found, row, column)) return;
    facts.misses.add({row, column, expected, found}, poisoned && code == fp8_poison(format, right_code),
                     tiles);
  }

 private:
  [[nodiscard]] FP8BENCH_HOST_DEVICE bool excused(float expected, float found, int64_t row,
                                                  int64_t column) const {
    const float scale = job.result.scale_at(row, column);
    if (std::isnan(scale) && job.result.scales.type == Element::e8m0) return true;  // all its values are NaN
    // In a group of zeros, -0 may keep its sign or not.
    if (job.quantizer.gives_zeros(scale, job.amax.at(row, column))) return found == expected;
    if (test != Test::bounded) return false;
    const double quotient = static_cast<double>(job.input.at(row, column)) / scale;
    const auto gives = [&](double error) {
      return found ==
             decode(job.quantizer.fp8, job.quantizer.code_of(static_cast<float>(quotient * (1 + error))));
    };
    return gives(-kDivisionError) || gives(kDivisionError);
  }
};

struct DequantizeSurvey {
  DequantizeJob job;
  bool poisoned = false;
  TileMarks tiles;

  [[nodiscard]] constexpr Extent extent() const { return job.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    const float expected = round_to(job.to.type, job.quantized.dequantized(row, column));
    const float found = job.to.at(row, column);
    const bool unwritten = poisoned && job.to.code(row, column) == wide_poison(job.to.type);
    facts.count(expected, found);
    if (expected != 0) ++facts.non_zero;
    if (unwritten || !identical(expected, found))
      facts.misses.add({row, column, expected, found}, unwritten, tiles);
  }
};

// Dequantized values against the input, or without one against their exact values.
struct RoundTripSurvey {
  ScaledMatrix quantized;
  Element wide = Element::fp32;  // that they are rounded to
  Matrix input;
  ElementLimit limit;
  TileMarks tiles;

  [[nodiscard]] constexpr Extent extent() const { return quantized.values.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    const float value = quantized.values.at(row, column);
    const float scale = quantized.scale_at(row, column);
    const double expected =
        input.data == nullptr ? static_cast<double>(value) * scale : input.at(row, column);
    const double found = round_to(wide, value * scale);
    facts.count(expected, found);
    if (limit.exceeded(expected, found)) facts.misses.add({row, column, expected, found}, false, tiles);

    // A value saturates if it lies further past the largest one than rounding accounts for.
    const float top = largest_of(quantized.values.type);
    if (fabs(expected) > (top + half_ulp(quantized.values.type, top)) * fabsf(scale)) ++facts.saturated;
    if (fabs(expected) > 0) {
      ++facts.non_zero;
      if (value == 0) ++facts.flushed;
    }
  }
};

}  // namespace fp8bench
