// Compares two versions of a GEMM's output, element by element.
#pragma once

#include "numerics/backend/product_jobs.hpp"

namespace fp8bench {

// What fp32 sums and scale products can differ by when only their order differs, per unit of magnitude.
inline constexpr double kReorderingError = 0x1p-21;

enum class Version : std::uint8_t {
  result,    // under test
  baseline,  // cuBLASLt's
  model,     // in fp32, before the rounding to the output's type
  exact,     // the exact product of the dequantized operands
  input,     // the exact product of the unquantized operands
};

struct GemmComparison {
  enum class Test : std::uint8_t {
    equal,  // to the expected value, rounded to the output's type
    near,   // within half an output ulp + per_spread * spread + per_magnitude * magnitude
    limit,  // within `limit`
  };

  Version found = Version::result;
  Version expected = Version::exact;
  Test test = Test::limit;
  Arithmetic arithmetic;  // of the model
  double per_spread = 0;
  double per_magnitude = kReorderingError;
  ElementLimit limit;

  [[nodiscard]] constexpr bool needs(Version version) const {
    return found == version || expected == version;
  }
};

// The matrices that are shown to a judge.
struct GemmResults {
  Matrix result;
  Matrix baseline;
  bool poisoned = false;
};

// What the product jobs left for a window.
struct Expected {
  Factors factors;
  Window window;
  const double* exact = nullptr;  // model() can do without it where all operands are finite
  const float* spreads = nullptr;
  const float* magnitudes = nullptr;
  const double* input = nullptr;
  const float* totals = nullptr;

  // The product is rounded to `before_bias`, and then the bias is added.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float model(const ScaleOrder& order, Element before_bias, int64_t row,
                                                 int64_t column) const {
    const int64_t index = window.index(row, column);
    if (exact != nullptr && !std::isfinite(exact[index])) return static_cast<float>(exact[index]);
    const bool rounds = before_bias != Element::fp32;
    const float addend = rounds ? -0.0F : factors.addend(row, column);
    const float value = factors.block_scaled() ? totals[index] + addend
                                               : order.apply(totals[index], factors.x.scale_at(row, 0),
                                                             factors.w.scale_at(column, 0), addend);
    return rounds ? round_to(before_bias, value) + factors.addend(row, column) : value * factors.out_factor;
  }
};

struct ModelOutputJob {
  Expected expected;
  Arithmetic arithmetic;
  Matrix to;

  [[nodiscard]] constexpr Extent extent() const { return {expected.window.rows, expected.window.columns}; }
  FP8BENCH_HOST_DEVICE void operator()(int64_t window_row, int64_t window_column) const {
    const int64_t row = expected.window.top + window_row;
    const int64_t column = expected.window.left + window_column;
    to.set(row, column,
           expected.model(arithmetic.order, arithmetic.late_bias ? to.type : Element::fp32, row, column));
  }
};

struct GemmSurvey {
  Expected planes;
  GemmResults results;
  GemmComparison comparison;
  TileMarks tiles;

  [[nodiscard]] constexpr Extent extent() const { return {planes.window.rows, planes.window.columns}; }

  FP8BENCH_HOST_DEVICE void operator()(int64_t window_row, int64_t window_column, Facts& facts) const {
    const int64_t row = planes.window.top + window_row;
    const int64_t column = planes.window.left + window_column;
    const Element type = results.result.type;
    const Arithmetic& arithmetic = comparison.arithmetic;
    const bool is_equality = comparison.test == GemmComparison::Test::equal;
    const Element before_bias = arithmetic.late_bias && is_equality ? type : Element::fp32;
    const float model =
        comparison.needs(Version::model) ? planes.model(arithmetic.order, before_bias, row, column) : 0;
    const double found = value(comparison.found, model, row, column);
    double expected = value(comparison.expected, model, row, column);
    if (!is_wide(type) && expected != found)  // an FP8 output saturates
      expected = smaller<double>(larger<double>(expected, -largest_of(type)), largest_of(type));
    if (is_equality) expected = round_to(type, static_cast<float>(expected));

    const bool has_sizes = planes.spreads != nullptr;
    const double spread = has_sizes ? planes.spreads[planes.window.index(row, column)] : 0;
    const double magnitude = has_sizes ? planes.magnitudes[planes.window.index(row, column)] : 0;
    const double slack = slack_for(spread, magnitude);
    double rounding = half_ulp(type, static_cast<float>(found));
    if (arithmetic.late_bias)
      rounding += half_ulp(type, static_cast<float>(expected - planes.factors.addend(row, column)));
    if (facts.count(expected, found)) {
      facts.spread_squares += spread * spread;
      facts.half_ulp_squares += rounding * rounding;
      const double excess = fabs(found - expected) - kReorderingError * magnitude;
      if (magnitude >= kUnderflowing && excess > facts.deviation * spread && spread > 0) {
        facts.deviation = excess / spread;
      }
      if (comparison.test == GemmComparison::Test::near) note_room(facts, expected, found, slack + rounding);
    }

    const bool unwritten = results.poisoned && comparison.test != GemmComparison::Test::limit &&
                           std::isnan(found) && results.result.code(row, column) == wide_poison(type);
    if (unwritten || !passes(expected, found, slack, rounding, row, column)) {
      facts.misses.add({row, column, expected, found}, unwritten, tiles);
    }
  }

 private:
  // Below this magnitude the product of two scales may be subnormal, and lose any share of its value. Such
  // elements neither widen the bound for the others nor are held to it.
  static constexpr double kUnderflowing = 0x1p-100;

  [[nodiscard]] FP8BENCH_HOST_DEVICE double value(Version version, float model, int64_t row,
                                                  int64_t column) const {
    switch (version) {
      case Version::model: return model;
      case Version::exact: return planes.exact[planes.window.index(row, column)];
      case Version::input: return planes.input[planes.window.index(row, column)];
      default: return (version == Version::result ? results.result : results.baseline).at(row, column);
    }
  }

  [[nodiscard]] constexpr double slack_for(double spread, double magnitude) const {
    if (comparison.per_spread > 0 && magnitude < kUnderflowing) return magnitude;
    return comparison.per_spread * spread + comparison.per_magnitude * magnitude;
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE bool passes(double expected, double found, double slack, double rounding,
                                                 int64_t row, int64_t column) const {
    if (comparison.test == GemmComparison::Test::limit) return !comparison.limit.exceeded(expected, found);
    if (found == expected || (std::isnan(found) && std::isnan(expected))) return true;
    if (comparison.test == GemmComparison::Test::equal || !std::isfinite(expected)) return false;
    if (comparison.arithmetic.late_bias) {
      const Element type = results.result.type;
      const float bias = planes.factors.addend(row, column);
      const auto stored = [&](double product) {
        return round_to(type, round_to(type, static_cast<float>(product)) + bias);
      };
      return stored(expected - bias - slack) <= found && found <= stored(expected - bias + slack);
    }
    if (std::isfinite(found)) return fabs(found - expected) <= slack + rounding;
    // An infinity is right where the allowed interval reaches past the type's range.
    return round_to(results.result.type,
                    static_cast<float>(found > 0 ? expected + slack : expected - slack)) == found;
  }

  static FP8BENCH_HOST_DEVICE void note_room(Facts& facts, double expected, double found, double allowance) {
    if (expected == 0) return;
    const double outward = expected > 0 ? found - expected : expected - found;
    const double per_unit = 1 / fabs(expected);
    facts.gain_room = smaller(facts.gain_room, (allowance - outward) * per_unit);
    facts.loss_room = smaller(facts.loss_room, (allowance + outward) * per_unit);
  }
};

}  // namespace fp8bench
