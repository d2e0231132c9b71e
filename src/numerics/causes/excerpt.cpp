#include "numerics/causes/excerpt.hpp"

#include <algorithm>

#include "base/os/parallel.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/judge/expectations.hpp"
#include "numerics/judge/training.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

// The longest stretch of K that kernels load at once.
constexpr int64_t kLongestTile = 256;

// Row r holds what lies in memory after row r of `values`. Transposed values count as dense rows.
Matrix what_follows(const Matrix& values) {
  const int64_t k = values.columns;
  const bool in_rows = values.column_stride == 1 && values.row_stride >= k;
  const int64_t length = round_up(k, kLongestTile) - k;
  const int64_t rows = values.rows - (in_rows ? ceil_div(length, values.row_stride) : 1);
  if (rows <= 0 || length == 0) return {};
  return in_rows ? columns_of(rows_of(values, 0, rows), k, length)
                 : columns_of(rows_of(values, 1, rows), 0, std::min(length, k));
}

void copy_row(Backend& backend, const Matrix& from, int64_t row, const Matrix& to) {
  const OwnedMatrix picked = pick(backend, from, Lattice::only(row), Lattice::over(from.columns));
  host_backend().copy(const_cast<void*>(to.data), picked.view.data, from.columns * bytes_of(from.type));
}

}  // namespace

GemmInputs SmallGemm::inputs() const {
  const auto view = [&](const ScaledRows& rows) {
    return ScaledMatrix{rows.values,
                        dense_matrix(rows.scales.data(), Element::fp32, rows.values.rows, scale_blocks),
                        block_scaled ? Scaling{1, block_length} : kPerRow};
  };
  return {.x = view(x), .w = view(w), .bias = bias, .c = c};
}

std::vector<Outputs> SmallGemm::parts(int64_t length, const std::optional<TensorCore>& core,
                                      int64_t from_k) const {
  std::vector<Outputs> all;
  std::vector<float> totals(window().size());
  for (int64_t first = from_k; first < k(); first += length) {
    const int64_t columns = std::min(length, k() - first);
    const GemmInputs part{{columns_of(x.values, first, columns)}, {columns_of(w.values, first, columns)}};
    if (core) {
      host_backend().run(
          {ModelProduct{factors_of(part), window(), {*core, Accumulate::fast}, totals.data()}});
      all.emplace_back(totals.begin(), totals.end());
    } else {
      host_backend().run({ExactProduct{factors_of(part), window(), all.emplace_back(totals.size()).data()}});
    }
  }
  return all;
}

Places Places::over(const Window& window, int64_t outputs, int64_t longest_side) {
  const auto side = static_cast<int64_t>(std::sqrt(outputs));
  const int64_t columns = std::min({window.columns, outputs / std::min(window.rows, side), longest_side});
  const int64_t rows = std::min({window.rows, outputs / columns, longest_side});
  const auto spread = [](int64_t first, int64_t extent, int64_t count) {
    std::vector<int64_t> indices(count);
    for (int64_t at = 0; at < count; ++at) indices[at] = first + Lattice::over(extent, count).at(at);
    return indices;
  };
  return {spread(window.top, window.rows, rows), spread(window.left, window.columns, columns)};
}

GemmExcerpt::GemmExcerpt(Backend& backend, const GemmInputs& whole, const Matrix& out, const Claim& claim,
                         const Places& places, const std::vector<int>& fast_splits)
    : claim_(claim) {
  std::vector<Memory> restated;
  const GemmInputs inputs = without_out_factor(backend, whole, restated);
  gemm_.block_scaled = factors_of(inputs).block_scaled();
  gemm_.block_length = factors_of(inputs).part_length();
  gemm_.scale_blocks = gemm_.block_scaled ? ceil_div(inputs.x.values.columns, gemm_.block_length) : 1;
  gemm_.x = take(backend, inputs.x, places.rows, x_);
  gemm_.w = take(backend, inputs.w, places.columns, w_);
  if (inputs.bias) gemm_.bias = take_columns(backend, *inputs.bias, {0});
  if (inputs.c) gemm_.c = take_columns(backend, *inputs.c, x_.indices);
  found_ = take_columns(backend, out, x_.indices);
  measure();
  predict(fast_splits);
  block_sums_ = gemm_.parts(gemm_.block_length);
}

ScaledRows GemmExcerpt::take(Backend& backend, const ScaledMatrix& operand, std::vector<int64_t> indices,
                             WholeOperand& whole) {
  std::sort(indices.begin(), indices.end());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  const Matrix after = what_follows(operand.values);
  whole = {indices, {operand.scales, operand.scaling}, after.columns};
  if (Matrix& grid = whole.scales.grid; grid.data != nullptr) {
    const int64_t bytes = bytes_spanned(grid);
    void* copy = memory_.emplace_back(host_backend().allocate(bytes)).get();
    backend.copy(copy, grid.data, bytes);
    grid.data = copy;
  }

  const int64_t k = operand.values.columns;
  const OwnedMatrix values =
      allocate_matrix(host_backend(), operand.values.type, std::ssize(indices), k + after.columns);
  memory_.push_back(values.memory);
  ScaledRows rows{values.view};
  rows.values.columns = k;
  for (int64_t row = 0; row < values.view.rows; ++row) {
    const Matrix line = rows_of(values.view, row, 1);
    copy_row(backend, operand.values, indices[row], line);
    for (int64_t block = 0; block < gemm_.scale_blocks; ++block)
      rows.scales.push_back(whole.scales.at(indices[row], block * gemm_.block_length));
    if (indices[row] >= after.rows) continue;
    copy_row(backend, after, indices[row], columns_of(line, k, after.columns));
    ++whole.rows_with_overrun;
  }
  return rows;
}

Matrix GemmExcerpt::take_columns(Backend& backend, const Matrix& from, const std::vector<int64_t>& rows) {
  const OwnedMatrix taken = allocate_matrix(host_backend(), from.type, std::ssize(rows), gemm_.w.values.rows);
  for (int64_t row = 0; row < taken.view.rows; ++row) {
    const OwnedMatrix line = pick(backend, from, Lattice::only(rows[row]), Lattice::over(from.columns));
    for (int64_t column = 0; column < taken.view.columns; ++column)
      taken.view.set_code(row, column, line.view.code(0, w_.indices[column]));
  }
  memory_.push_back(taken.memory);
  return taken.view;
}

void GemmExcerpt::measure() {
  const int64_t size = found_.size();
  Outputs exact(size);
  std::vector<float> spreads(size);
  std::vector<float> magnitudes(size);
  host_backend().run({ExactProduct{factors_of(gemm_.inputs()), gemm_.window(), exact.data(), spreads.data(),
                                   magnitudes.data()}});
  for (int64_t at = 0; at < size; ++at) {
    Output output{found_.at(0, at), exact[at], spreads[at], magnitudes[at]};
    const double unit = output.spread > 0 ? output.spread : output.magnitude;
    if (std::isfinite(output.found) && std::isfinite(output.exact) && unit > 0) output.weight = 1 / unit;
    outputs_.push_back(output);
  }
  right_results_ = {exact};
}

void GemmExcerpt::predict(const std::vector<int>& fast_splits) {
  const Window window = gemm_.window();
  const Factors factors = factors_of(gemm_.inputs());
  std::vector<Arithmetic> arithmetics{{core(), Accumulate::precise}};
  for (const int splits : fast_splits) {
    if (splits < gemm_.k() / kPromotionLength || splits == 1)
      arithmetics.push_back({core(), Accumulate::fast, splits});
  }
  const std::size_t first = right_results_.size();
  right_results_.resize(first + arithmetics.size());
  const int64_t count = std::ssize(arithmetics);
  in_parallel(count, static_cast<double>(count * window.size() * gemm_.k()), [&](int64_t index) {
    std::vector<float> totals(window.size());
    host_backend().run({ModelProduct{factors, window, arithmetics[index], totals.data()}});
    const Expected expected{.factors = factors, .window = window, .totals = totals.data()};
    for (int64_t at = 0; at < window.size(); ++at) {
      right_results_[first + index].push_back(
          expected.model({}, Element::fp32, at / window.columns, at % window.columns));
    }
  });
  if (claim_.accumulate == Accumulate::fast)
    std::rotate(right_results_.begin(), right_results_.begin() + 2, right_results_.end());
}

Outputs GemmExcerpt::exact_product(const SmallGemm& other) const {
  const Window window = other.window();
  const int64_t whole_blocks =
      other.has_formats_of(gemm_) ? std::min(other.k(), gemm_.k()) / gemm_.block_length : 0;
  const std::vector<Outputs> rest = other.parts(gemm_.block_length, {}, whole_blocks * gemm_.block_length);
  Outputs sums(window.size());
  for (int64_t at = 0; at < window.size(); ++at) {
    const int64_t row = at / window.columns;
    const int64_t column = at % window.columns;
    for (int64_t block = 0; block < whole_blocks + std::ssize(rest); ++block) {
      const double sum = block < whole_blocks ? block_sums_[block][gemm_.window().index(row, column)]
                                              : rest[block - whole_blocks][at];
      sums[at] += sum * other.scale(other.x, row, block * gemm_.block_length) *
                  other.scale(other.w, column, block * gemm_.block_length);
    }
    sums[at] += other.addend(row, column);
  }
  return sums;
}

}  // namespace fp8bench
