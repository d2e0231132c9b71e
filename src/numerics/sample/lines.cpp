#include "numerics/sample/lines.hpp"

#include "numerics/backend/host_vectors.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kLanes = 32;

FP8BENCH_VECTORIZED void multiply_lines(const std::vector<LineBundle::Figures>& columns,
                                        const std::vector<Line>& others,
                                        std::vector<LineBundle::Figures>& products) {
  constexpr std::size_t kHeld = 4;
  for (std::size_t first = 0; first < others.size(); first += kHeld) {
    const float* lines[kHeld];
    for (std::size_t i = 0; i < kHeld; ++i) lines[i] = others[smaller(first + i, others.size() - 1)].data();
    LineBundle::Figures sums[kHeld] = {};
    for (std::size_t k = 0; k < columns.size(); ++k) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kHeld; ++i) {
#pragma GCC unroll 16
        for (std::size_t j = 0; j < LineBundle::kLines; ++j) sums[i][j] += lines[i][k] * columns[k][j];
      }
    }
    for (std::size_t i = 0; i < kHeld; ++i) products[smaller(first + i, others.size() - 1)] = sums[i];
  }
}

}  // namespace

LineBundle::LineBundle(const ScaledMatrix& matrix, int64_t first) : columns_(matrix.values.columns) {
  Line line = line_for(matrix.values);
  for (int64_t row = first; row < smaller<int64_t>(first + int64_t{kLines}, matrix.values.rows); ++row) {
    read_line(matrix, row, line);
    for (int64_t k = 0; k < std::ssize(columns_); ++k) columns_[k][row - first] = line[k];
  }
}

std::vector<LineBundle::Figures> LineBundle::products(const std::vector<Line>& others) const {
  std::vector<Figures> found(others.size());
  multiply_lines(columns_, others, found);
  return found;
}

Line line_for(const Matrix& matrix) { return Line(round_up(matrix.columns, kLanes)); }

[[gnu::flatten]] void read_line(const ScaledMatrix& matrix, int64_t row, Line& line) {
  const ScaledMatrix copy = matrix;  // which the stores cannot alias
  const int64_t columns = copy.values.columns;
  copy.values.for_values(row, 0, static_cast<int>(columns),
                         [&](int column, float value) { line[column] = value; });
  if (copy.scales.data == nullptr) return;
  for (int64_t first = 0; first < columns; first += copy.scaling.columns) {
    const float scale = copy.scale_at(row, first);
    for (int64_t column = first; column < smaller(first + copy.scaling.columns, columns); ++column)
      line[column] *= scale;
  }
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
