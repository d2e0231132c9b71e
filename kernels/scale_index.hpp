// Where an operand's scales lie, for kernels that take both layouts.
#pragma once

#include "kernels/operand.hpp"

namespace fp8bench {

// A scale's index is the sum of a part for its row and a part for its column, in the grid of scales.
struct ScaleIndex {
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  bool tiled = false;

  static constexpr ScaleIndex of(const Operand& operand) {
    return {operand.scale_strides.row, operand.scale_strides.column, operand.has_tiled_scales()};
  }

  // A tile has 32 lines of 16 bytes. Each holds four scales of four rows, which are 32 apart.
  [[nodiscard]] constexpr int64_t of_row(int64_t row) const {
    return tiled ? (row & -kScaleTileRows) * row_stride + (row & 31) * 16 + (row >> 5 & 3) * 4
                 : row * row_stride;
  }
  [[nodiscard]] constexpr int64_t of_column(int64_t column) const {
    return tiled ? (column & -kScaleTileColumns) * kScaleTileRows + (column & 3) : column * column_stride;
  }
};

}  // namespace fp8bench
