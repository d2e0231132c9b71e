// The one description of a tensor, which files, the reference and the kernels all share. It holds no data.
#pragma once

#include "kernels/formats.hpp"

namespace fp8bench {

struct Extent {
  int64_t rows = 0;
  int64_t columns = 0;

  friend constexpr bool operator==(const Extent&, const Extent&) = default;
};

// In elements, from one row, column or batch to the next.
struct Strides {
  int64_t row = 0;
  int64_t column = 1;
  int64_t batch = 0;

  friend constexpr bool operator==(const Strides&, const Strides&) = default;
};

// The rectangle of a matrix that one scale covers.
struct Scaling {
  static constexpr int64_t kAll = int64_t{1} << 62;
  int64_t rows = kAll;
  int64_t columns = kAll;

  [[nodiscard]] constexpr bool varies_by_row() const { return rows != kAll; }
  // In a product, such scales change along K, and so cannot be applied after the sum.
  [[nodiscard]] constexpr bool varies_by_column() const { return columns != kAll; }

  [[nodiscard]] constexpr bool is_tensor() const { return rows == kAll && columns == kAll; }
  [[nodiscard]] constexpr bool is_row() const { return rows == 1 && columns == kAll; }
  [[nodiscard]] constexpr bool is_column() const { return rows == kAll && columns == 1; }
  [[nodiscard]] constexpr bool is_group() const { return rows == 1 && columns != kAll; }
  [[nodiscard]] constexpr bool is_block() const { return rows != 1 && rows != kAll && columns != kAll; }
  // MXFP8's groups, or squares of that side.
  [[nodiscard]] constexpr bool is_mx() const {
    return columns == kMxGroup && (rows == 1 || rows == kMxGroup);
  }

  // The scales of a matrix. One that covers all of a direction is there even where that is empty.
  [[nodiscard]] constexpr Extent grid(Extent matrix) const {
    return {rows == kAll ? 1 : ceil_div(matrix.rows, rows),
            columns == kAll ? 1 : ceil_div(matrix.columns, columns)};
  }

  // An element's scale is in row `row >> row_shift()` and column `column >> column_shift()` of the grid.
  // These need sides that are powers of two.
  [[nodiscard]] FP8BENCH_HOST_DEVICE int row_shift() const { return log2_of(rows); }
  [[nodiscard]] FP8BENCH_HOST_DEVICE int column_shift() const { return log2_of(columns); }

  friend constexpr bool operator==(const Scaling&, const Scaling&) = default;

 private:
  static FP8BENCH_HOST_DEVICE int log2_of(int64_t power) {
#ifdef __CUDA_ARCH__
    return __ffsll(power) - 1;
#else
    return __builtin_ctzll(power);
#endif
  }
};

inline constexpr Scaling kPerTensor;
inline constexpr Scaling kPerRow{1, Scaling::kAll};
inline constexpr Scaling kPerColumn{Scaling::kAll, 1};
inline constexpr Scaling kPerGroup{1, kScaleBlock};
inline constexpr Scaling kPerBlock{kScaleBlock, kScaleBlock};
inline constexpr Scaling kPerMxGroup{1, kMxGroup};
inline constexpr Scaling kPerMxBlock{kMxGroup, kMxGroup};
inline constexpr Scaling kPerElement{1, 1};

// One matrix, or several equal ones. FP8 values have scales, and a real value is its FP8 value times its
// scale.
struct Operand {
  Element type = Element::e4m3;
  int64_t rows = 0;  // of each batch
  int64_t columns = 0;
  Strides strides;
  Scaling scaling;
  Strides scale_strides;  // where that of batches is 0, they all have the same scales
  Element scale_type = Element::fp32;
  bool aligned = true;  // the values start at a multiple of 16 bytes
  int64_t batches = 1;
  // Tiled scales have the strides of a dense matrix that is padded to whole tiles, and its size.
  ScaleLayout scale_layout = ScaleLayout::plain;

  [[nodiscard]] constexpr Extent extent() const { return {rows, columns}; }
  [[nodiscard]] constexpr int64_t size() const { return batches * rows * columns; }
  [[nodiscard]] constexpr Extent grid() const { return scaling.grid(extent()); }
  [[nodiscard]] constexpr bool is_mx() const { return scaling.is_mx() && scale_type == Element::e8m0; }
  [[nodiscard]] constexpr bool has_tiled_scales() const { return scale_layout == ScaleLayout::tiled; }
  // The scales as a tensor of their own. It keeps what says how they cover the values.
  [[nodiscard]] constexpr Operand scales() const {
    return {.type = scale_type,
            .rows = round_up(grid().rows, has_tiled_scales() ? kScaleTileRows : 1),
            .columns = round_up(grid().columns, has_tiled_scales() ? kScaleTileColumns : 1),
            .strides = scale_strides,
            .scaling = scaling,
            .batches = batches,
            .scale_layout = scale_layout};
  }

  friend constexpr bool operator==(const Operand&, const Operand&) = default;
};

// Values and scales lie row after row, with `padding` unused elements after each row of values.
constexpr Operand operand_of(Element type, int64_t rows, int64_t columns, Scaling scaling = {},
                             int64_t padding = 0) {
  return {type, rows, columns, {columns + padding}, scaling, {scaling.grid({rows, columns}).columns}};
}

constexpr Operand with_tiled_scales(Operand operand) {
  operand.scale_layout = ScaleLayout::tiled;
  operand.scale_strides = {operand.scales().columns};
  return operand;
}

// `count` of these matrices, one after the other, and likewise their scales.
constexpr Operand batched(Operand one, int64_t count) {
  const Extent grid = one.scales().extent();
  Strides& scales = one.scale_strides;
  one.batches = count;
  one.strides.batch = one.rows * one.strides.row;
  scales.batch = scales.column > scales.row ? grid.columns * scales.column : grid.rows * scales.row;
  return one;
}

}  // namespace fp8bench
