// Views of parts of matrices.
#pragma once

#include "numerics/model/matrix.hpp"

namespace fp8bench {

// From the first element to the end of the last, with the padding between them.
inline int64_t bytes_spanned(const Matrix& matrix) {
  if (matrix.size() == 0) return 0;
  if (matrix.tiled) return round_up(matrix.tiled_top + matrix.rows, kScaleTileRows) * matrix.row_stride;
  const int64_t last = (matrix.rows - 1) * matrix.row_stride + (matrix.columns - 1) * matrix.column_stride;
  return (last + 1) * bytes_of(matrix.type);
}

inline Matrix transposed(const Matrix& matrix) {
  return {matrix.data, matrix.type, matrix.columns, matrix.rows, matrix.column_stride, matrix.row_stride};
}

inline Matrix rows_of(Matrix matrix, int64_t first, int64_t count) {
  if (matrix.tiled) {
    first += matrix.tiled_top;
    matrix.tiled_top = static_cast<int>(first % kScaleTileRows);
    first -= matrix.tiled_top;
  }
  matrix.data = static_cast<const char*>(matrix.data) + first * matrix.row_stride * bytes_of(matrix.type);
  matrix.rows = count;
  return matrix;
}

inline Matrix columns_of(Matrix matrix, int64_t first, int64_t count) {
  matrix.data = static_cast<const char*>(matrix.data) + first * matrix.column_stride * bytes_of(matrix.type);
  matrix.columns = count;
  return matrix;
}

// Each row has scales of its own, or all have the same.
inline ScaledMatrix rows_of(ScaledMatrix matrix, int64_t first, int64_t count) {
  matrix.values = rows_of(matrix.values, first, count);
  if (matrix.scaling.varies_by_row()) matrix.scales = rows_of(matrix.scales, first, count);
  return matrix;
}

}  // namespace fp8bench
