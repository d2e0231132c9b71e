// A matrix's rows as plain floats, for passes over real data that are too long to take element by element.
#pragma once

#include <vector>

#include "numerics/model/matrix.hpp"

namespace fp8bench {

using Line = std::vector<float>;  // padded with zeros, so that loops over it are vectorized

// Zeros, with room for one of the matrix's rows.
Line line_for(const Matrix& matrix);
// Applies the scales, if there are any. The matrix lies in host memory.
void read_line(const ScaledMatrix& matrix, int64_t row, Line& line);
float inner(const Line& left, const Line& right);

}  // namespace fp8bench
