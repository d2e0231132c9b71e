#include "numerics/sample/lines.hpp"

#include <array>

namespace fp8bench {
namespace {

constexpr std::size_t kLanes = 32;

}  // namespace

Line line_for(const Matrix& matrix) { return Line(round_up(matrix.columns, kLanes)); }

[[gnu::flatten]] void read_line(const ScaledMatrix& matrix, int64_t row, Line& line) {
  const ScaledMatrix copy = matrix;  // which the stores cannot alias
  const int64_t columns = copy.values.columns;
  for (int64_t column = 0; column < columns; ++column) line[column] = copy.values.at(row, column);
  if (copy.scales.data == nullptr) return;
  for (int64_t column = 0; column < columns; ++column) line[column] *= copy.scale_at(row, column);
}

float inner(const Line& left, const Line& right) {
  std::array<float, kLanes> sums{};
  for (std::size_t at = 0; at < left.size(); at += kLanes) {
#pragma GCC unroll 32
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += left[at + lane] * right[at + lane];
  }
  // A single chain of additions would take as long as a short line's products.
  std::array<float, 4> few{};
#pragma GCC unroll 32
  for (std::size_t lane = 0; lane < kLanes; ++lane) few[lane % few.size()] += sums[lane];
  return (few[0] + few[1]) + (few[2] + few[3]);
}

}  // namespace fp8bench
