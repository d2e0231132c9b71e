// The jobs that write operands. A backend calls job(row, column) once for each place in job.extent().
#pragma once

#include "numerics/backend/facts.hpp"
#include "numerics/model/data.hpp"
#include "numerics/model/recipes.hpp"

namespace fp8bench {

// `count` indices, evenly spread from `first` to `last`.
struct Lattice {
  int64_t first = 0;
  int64_t last = 0;
  int64_t count = 0;

  static constexpr Lattice over(int64_t extent, int64_t at_most = kNowhere) {
    return {0, extent - 1, smaller(extent, at_most)};
  }
  static constexpr Lattice only(int64_t index) { return {index, index, 1}; }

  [[nodiscard]] constexpr int64_t at(int64_t index) const {
    return first + (last - first == count - 1 || index == 0 ? index : (last - first) * index / (count - 1));
  }
};

struct GenerateJob {
  Generator generator;
  Matrix to;
  float gain = 1;

  [[nodiscard]] constexpr Extent extent() const { return to.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    to.set(row, column, generator.value(row, column) * gain);
  }
};

// Copies the elements on a lattice, or with `scaling` their scales. Between equal types it keeps every bit.
struct CopyJob {
  Matrix from;
  Scaling scaling;
  Lattice rows;
  Lattice columns;
  Matrix to;

  [[nodiscard]] constexpr Extent extent() const { return to.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    const std::uint32_t code =
        from.code(rows.at(row) >> scaling.row_shift(), columns.at(column) >> scaling.column_shift());
    to.set_code(row, column, from.type == to.type ? code : encode(to.type, decode(from.type, code)));
  }
};

enum class AmaxKind : std::uint8_t {
  usual,       // NaN does not count
  keeps_nan,   // it counts as more than infinity
  signed_max,  // a fault: negative values do not count either
};

// Raises each group's entry in a zeroed, dense fp32 grid to its largest magnitude. One call covers a strip of
// elements within a group, which keeps the atomic operations few.
struct AmaxJob {
  Matrix input;
  Scaling scaling;
  std::uint32_t* amax = nullptr;
  int64_t amax_columns = 0;
  AmaxKind kind = AmaxKind::usual;

  [[nodiscard]] constexpr Extent strip() const {
    constexpr int64_t kLongest = 32;
    if (scaling.columns == 1) return {smaller(scaling.rows, kLongest), 1};
    return {1, smaller(scaling.columns, kLongest)};
  }
  [[nodiscard]] constexpr Extent extent() const {
    return {ceil_div(input.rows, strip().rows), ceil_div(input.columns, strip().columns)};
  }
  FP8BENCH_HOST_DEVICE void operator()(int64_t strip_row, int64_t strip_column) const {
    const int64_t top = strip_row * strip().rows;
    const int64_t left = strip_column * strip().columns;
    const int64_t bottom = smaller(top + strip().rows, input.rows);
    const int64_t right = smaller(left + strip().columns, input.columns);
    float largest = 0;
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t column = left; column < right; ++column) {
        const float value = input.at(row, column);
        largest = larger(largest, kind == AmaxKind::signed_max ? value : fabsf(value));
        if (kind == AmaxKind::keeps_nan && std::isnan(value)) largest = float_of(kNanBits);
      }
    }
    raise_to(amax + (top >> scaling.row_shift()) * amax_columns + (left >> scaling.column_shift()),
             bits_of(largest));
  }
};

struct ScaleJob {
  Quantizer quantizer;
  Matrix amax;
  Matrix scales;
  bool poison = false;

  [[nodiscard]] constexpr Extent extent() const { return scales.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    scales.set_code(
        row, column,
        poison ? wide_poison(scales.type) : encode(scales.type, quantizer.scale(amax.at(row, column))));
  }
};

// An FP8 code that is far from the right one, and no NaN where that is a NaN.
FP8BENCH_HOST_DEVICE inline std::uint32_t fp8_poison(Element format, std::uint32_t right_code) {
  const float right = decode(format, right_code);
  return std::isnan(right) || right < 0 ? 0x55 : 0xFF;
}

struct QuantizeJob {
  Quantizer quantizer;
  Matrix input;
  ScaleGrid amax;
  ScaledMatrix result;  // whose scales are in place
  bool poison = false;

  [[nodiscard]] FP8BENCH_HOST_DEVICE std::uint32_t right_code(int64_t row, int64_t column) const {
    return quantizer.code(input.at(row, column), result.scale_at(row, column), amax.at(row, column));
  }
  [[nodiscard]] constexpr Extent extent() const { return input.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    const std::uint32_t code = right_code(row, column);
    result.values.set_code(row, column, poison ? fp8_poison(quantizer.fp8, code) : code);
  }
};

struct DequantizeJob {
  ScaledMatrix quantized;
  Matrix to;

  [[nodiscard]] constexpr Extent extent() const { return to.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    to.set(row, column, quantized.dequantized(row, column));
  }
};

// Raises each row's zeroed entry to the scale that folding gives it. One call covers a group.
struct RowTopJob {
  ScaledMatrix from;
  std::uint32_t* tops = nullptr;

  [[nodiscard]] constexpr Extent extent() const {
    return {from.values.rows, ceil_div(from.values.columns, kMxGroup)};
  }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t group) const {
    const int64_t first = group * kMxGroup;
    const float scale = from.scale_at(row, first);
    bool counts = std::isnan(scale);
    for (int64_t column = first; column < smaller(first + kMxGroup, from.values.columns) && !counts; ++column)
      counts = from.values.at(row, column) != 0;
    raise_to(tops + row, bits_of(counts ? fabsf(scale) : 0x1p-127F));
  }
};

struct FoldJob {
  ScaledMatrix from;
  ScaledMatrix to;  // whose scales are in place

  [[nodiscard]] constexpr Extent extent() const { return to.values.extent(); }
  FP8BENCH_HOST_DEVICE void operator()(int64_t row, int64_t column) const {
    const float value = from.values.at(row, column);
    if (value == 0 || !std::isfinite(value))
      return to.values.set_code(row, column, from.values.code(row, column));
    to.values.set(row, column, static_cast<float>(from.exact(row, column) / to.scale_at(row, column)));
  }
};

}  // namespace fp8bench
