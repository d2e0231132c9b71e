// How the transposing cast covers its input.
#pragma once

#include <algorithm>

#include "kernels/cast/catalog.hpp"

namespace fp8bench::cast {

inline constexpr int kSide = 128;  // of the square that a block takes

// An empty matrix may still have scales to write.
constexpr Extent squares_of(const Operand& matrix) {
  return {std::max<int64_t>(ceil_div(matrix.rows, kSide), 1),
          std::max<int64_t>(ceil_div(matrix.columns, kSide), 1)};
}

// Of a first pass, where the scales reach beyond a square: one for a tensor, or one for each row of both
// copies.
constexpr int64_t amax_slots(const CastProblem& problem) {
  const Operand& fp8 = problem.plain.fp8;
  if (fp8.scaling.is_row()) return std::max<int64_t>(fp8.rows + fp8.columns, 1);
  return fp8.scaling.is_tensor() && !problem.plain.static_scale ? 1 : 0;
}

}  // namespace fp8bench::cast
