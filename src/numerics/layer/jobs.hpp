// The jobs of a whole layer. Indices lie in the backend's memory.
#pragma once

#include "numerics/backend/operand_jobs.hpp"

namespace fp8bench {

// Keeps every bit.
struct GatherJob {
  Matrix from;
  const std::int32_t* sources = nullptr;  // a row of `from` for each row of `to`
  Matrix to;

  [[nodiscard]] constexpr Extent extent() const { return to.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    to.set_code(row, column, from.code(sources[row], column));
  }
};

// Rounds an ExactProduct's sums.
struct NarrowJob {
  const double* sums = nullptr;
  Matrix to;

  [[nodiscard]] constexpr Extent extent() const { return to.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    to.set(row, column, static_cast<float>(sums[row * to.columns + column]));
  }
};

// In place: each row times its factor, plus the bias times the row's share of it. Absent ones are 1, 0 and 1.
struct AffineJob {
  Matrix values;
  const float* factors = nullptr;
  Matrix bias;
  const float* bias_shares = nullptr;

  [[nodiscard]] constexpr Extent extent() const { return values.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    const float addend =
        bias.data == nullptr ? 0 : bias.at(0, column) * (bias_shares == nullptr ? 1 : bias_shares[row]);
    values.set(row, column, values.at(row, column) * (factors == nullptr ? 1 : factors[row]) + addend);
  }
};

// Rounds as an FP8 format would at some scale, which `stretch` stands for, but with no limits to the range.
struct CoarsenJob {
  Matrix from;
  Element format = Element::e4m3;
  float stretch = 1;
  ScaleGrid amax;  // if given, values of this size stay as they are
  Matrix to;

  [[nodiscard]] constexpr Extent extent() const { return to.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    if (amax.grid.data != nullptr && fabsf(from.at(row, column)) == amax.at(row, column))
      return to.set(row, column, from.at(row, column));
    const float value = from.at(row, column) * stretch;
    const float unit = binade_of(value);
    to.set(row, column, unit == 0 ? 0 : round_to(format, value / unit) * unit / stretch);
  }
};

// Each of a token's results is weighted in fp32 and rounded. They are added in fp32, from +0 in the order of
// its picks, and rounded once more.
struct CombineJob {
  Matrix results;
  const float* weights = nullptr;        // for each row; without them, 1
  const std::int32_t* places = nullptr;  // each pick's row; negative for none
  int top_k = 1;
  Element rounded_to = Element::fp32;
  Matrix to;
  // Where the results lack their experts' biases, those are added last.
  struct {
    Matrix of_experts;
    const std::int32_t* ids = nullptr;  // for each pick, like the weights
    const float* weights = nullptr;
  } biases;

  [[nodiscard]] constexpr Extent extent() const { return to.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t token, int64_t column) const {
    float total = 0;
    for (int slot = 0; slot < top_k; ++slot) {
      const std::int32_t row = places[token * top_k + slot];
      if (row >= 0)
        total += round_to(rounded_to, results.at(row, column) * (weights == nullptr ? 1 : weights[row]));
    }
    for (int64_t pick = token * top_k; pick < (token + 1) * top_k && biases.of_experts.data != nullptr;
         ++pick) {
      if (places[pick] >= 0)
        total = fmaf(biases.weights[pick], biases.of_experts.at(biases.ids[pick], column), total);
    }
    to.set(token, column, round_to(rounded_to, total));
  }
};

// A matrix, less another if there is one.
struct Difference {
  Matrix values;
  Matrix less;

  [[nodiscard]] FP8BENCH_HOST_DEVICE double at(int64_t row, int64_t column) const {
    return static_cast<double>(values.at(row, column)) - (less.data == nullptr ? 0 : less.at(row, column));
  }
};

// For each row of `right`, the sum of its products with a row of `left`, or of their squares.
struct RowDotJob {
  Difference left;
  Difference right;
  const std::int32_t* left_rows = nullptr;  // without them, the same row
  bool squares = false;
  double* dots = nullptr;

  [[nodiscard]] constexpr Extent extent() const { return {right.values.rows, 1}; }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t /*column*/) const {
    const int64_t left_row = left_rows == nullptr ? row : left_rows[row];
    double sum = 0;
    for (int64_t column = 0; column < right.values.columns; ++column) {
      const double product = left.at(left_row, column) * right.at(row, column);
      sum += squares ? product * product : product;
    }
    dots[row] = sum;
  }
};

// Each element may be off by its row's limit, and by a share of itself. A row with no finite limit need only
// be written.
struct RowLimitSurvey {
  Matrix expected;
  Matrix found;
  const double* limits = nullptr;
  double share = 0;
  bool poisoned = false;
  TileMarks tiles;

  [[nodiscard]] constexpr Extent extent() const { return found.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column, Facts& facts) const {
    const double right = expected.at(row, column);
    const double value = found.at(row, column);
    const bool unwritten = poisoned && found.code(row, column) == wide_poison(found.type);
    facts.count(right, value);
    const bool within =
        !std::isfinite(limits[row]) || fabs(value - right) <= limits[row] + share * fabs(right);
    if (unwritten || !within) facts.misses.add({row, column, right, value}, unwritten, tiles);
  }
};

}  // namespace fp8bench
