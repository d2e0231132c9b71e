// A matrix's rows as plain floats, for passes over real data that are too long to take element by element.
#pragma once

#include <array>
#include <vector>

#include "numerics/model/matrix.hpp"

namespace fp8bench {

using Line = std::vector<float>;  // padded with zeros, so that loops over it are vectorized

// Zeros, with room for one of the matrix's rows.
Line line_for(const Matrix& matrix);
// Applies the scales, if there are any. The matrix lies in host memory.
void read_line(const ScaledMatrix& matrix, int64_t row, Line& line);
float inner(const Line& left, const Line& right);

// A few lines side by side, so that a vector instruction takes one column of all.
class LineBundle {
 public:
  static constexpr std::size_t kLines = 16;
  using Figures = std::array<float, kLines>;  // one for each line

  // The rows from `first` on, and zeros past the matrix's end.
  LineBundle(const ScaledMatrix& matrix, int64_t first);

  // Of each of `others` with these lines.
  [[nodiscard]] std::vector<Figures> products(const std::vector<Line>& others) const;

 private:
  std::vector<Figures> columns_;
};

}  // namespace fp8bench
