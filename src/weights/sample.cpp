#include "weights/sample.hpp"

#include <algorithm>
#include <vector>

namespace fp8bench {
namespace {

Matrix transposed(const Matrix& matrix) {
  return {matrix.data, matrix.type, matrix.columns, matrix.rows, matrix.column_stride, matrix.row_stride};
}

// Magnitudes are ordered as their codes are, and NaNs lie past infinity.
int64_t row_of_amax(const Matrix& matrix) {
  const Encoding encoding = encoding_of(matrix.type);
  std::uint32_t amax = 0;
  int64_t found = 0;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t column = 0; column < matrix.columns; ++column) {
      const std::uint32_t magnitude = matrix.code(row, column) & ~encoding.sign;
      if (magnitude <= amax || magnitude > encoding.largest + 1) continue;
      amax = magnitude;
      found = row;
    }
  }
  return found;
}

// Empty where every row is needed.
std::vector<int64_t> choose_rows(const Matrix& matrix, Granularity granularity, int64_t most_elements) {
  const int64_t height = granularity == Granularity::block ? kBlockSize : 1;
  const int64_t bands = matrix.rows / height;
  const int64_t taken = std::max<int64_t>(most_elements / (height * matrix.columns), 1);
  if (taken >= bands) return {};
  std::vector<int64_t> rows(taken * height);
  for (int64_t at = 0; at < std::ssize(rows); ++at)
    rows[at] = at / height * bands / taken * height + at % height;
  if (granularity == Granularity::tensor) {
    const int64_t row = row_of_amax(matrix);
    *(std::upper_bound(rows.begin(), rows.end(), row) - 1) = row;
  }
  return rows;
}

}  // namespace

std::optional<OwnedMatrix> sample_for_quantizing(const Matrix& whole, Granularity granularity,
                                                 int64_t most_elements) {
  if (whole.size() <= most_elements) return std::nullopt;
  const bool by_columns = granularity == Granularity::column;
  const Matrix from = by_columns ? transposed(whole) : whole;
  const std::vector<int64_t> rows = choose_rows(from, granularity, most_elements);
  if (rows.empty()) return std::nullopt;
  OwnedMatrix sample = allocate_matrix(host_backend(), from.type, std::ssize(rows), from.columns);
  for (int64_t row = 0; row < sample.view.rows; ++row) {
    for (int64_t column = 0; column < from.columns; ++column)
      sample.view.set_code(row, column, from.code(rows[row], column));
  }
  if (by_columns) sample.view = transposed(sample.view);
  return sample;
}

}  // namespace fp8bench
