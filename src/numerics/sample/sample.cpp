#include "numerics/sample/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "base/core/errors.hpp"
#include "numerics/backend/weighted_backend.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

// These keep a case to a small part of a second.
constexpr int64_t kMostElements = int64_t{1} << 20;  // of a generated operand
constexpr int64_t kMostMultiplyAdds = int64_t{1} << 24;
constexpr int64_t kMostOutputs = int64_t{1} << 18;
constexpr int64_t kMostK = int64_t{1} << 17;  // of generated operands; it leaves 8 x 8 outputs
// Real rows differ, so more of them are needed for the same confidence.
constexpr int64_t kRealFactor = 4;

void require_small_enough(const Case& spec) {
  constexpr int64_t kLimit = int64_t{1} << 32;
  if (spec.sample || std::max({spec.m * spec.k, spec.n * spec.k, spec.m * spec.n}) <= kLimit) return;
  throw CannotRun("a matrix of over 2^32 elements is too large to predict with `sample` false");
}

// How many rows of x and of w to multiply: as many as the limits allow, as near a square as the shape allows.
Extent sample_extent(int64_t m, int64_t n, int64_t k, int64_t factor) {
  const int64_t depth = std::max<int64_t>(k, 1);
  const int64_t outputs = std::clamp<int64_t>(factor * kMostMultiplyAdds / depth, 1, kMostOutputs);
  const int64_t most_rows = std::clamp<int64_t>(factor * kMostElements / depth, 1, outputs);
  const int64_t fewer = std::min({m, n, most_rows, static_cast<int64_t>(std::sqrt(outputs))});
  const int64_t more = std::min({std::max(m, n), most_rows, outputs / std::max<int64_t>(fewer, 1)});
  return m <= n ? Extent{fewer, more} : Extent{more, fewer};
}

// Where a few tokens hold the energy, their channels are worth more than further tokens.
int64_t tokens_worth_taking(const std::vector<double>& shares) {
  constexpr double kMargin = 8;
  return std::llround(kMargin / std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0));
}

// Of x and of w.
std::pair<RowSample, RowSample> choose_rows(const Case& spec, const std::optional<ScaledMatrix>& x,
                                            const std::optional<ScaledMatrix>& w) {
  if (!spec.sample) return {{spec.m}, {spec.n}};
  const int64_t factor = x || w ? kRealFactor : 1;
  Extent extent = sample_extent(spec.m, spec.n, spec.k, factor);
  if (extent.rows * extent.columns == spec.m * spec.n) return {{extent.rows}, {extent.columns}};
  const Element wide = element_of(spec.dtype);
  RowSample of_x{extent.rows};
  if (x) {
    const std::vector<double> shares = row_shares(*x, w, wide);
    const int64_t tokens = extent.columns < spec.n ? std::min(spec.m, tokens_worth_taking(shares)) : spec.m;
    extent = sample_extent(tokens, spec.n, spec.k, factor);
    of_x = sample_by_share(shares, sample_extent(spec.m, extent.columns, spec.k, factor).rows);
  }
  if (!w || extent.columns == spec.n) return {of_x, {extent.columns}};
  return {of_x, sample_by_share(row_shares(*w, x, wide), extent.columns)};
}

// As a row. `sample` picks among the case's N values.
OwnedMatrix bias_for(const Case& spec, const QuantizeProblem& of_w, const RowSample& sample) {
  const Element type = element_of(product_of(spec).bias_type());
  const OwnedMatrix all =
      allocate_matrix(host_backend(), type, 1, sample.rows.empty() ? sample.count : spec.n);
  generate(host_backend(), data_source(spec, Input::bias, of_w), all.view);
  OwnedMatrix bias = gather_rows(transposed(all.view), sample, type);
  bias.view = transposed(bias.view);
  return bias;
}

}  // namespace

std::optional<ScaledMatrix> RealValues::x_for(const Case& spec) const {
  return x ? std::optional(ScaledMatrix{rows_of(*x, 0, std::min(spec.m, x->rows))}) : std::nullopt;
}

std::optional<ScaledMatrix> RealValues::any_w() const {
  return w && !quantized_w ? ScaledMatrix{*w} : quantized_w;
}

OperandSample sample_product(const Case& whole, const QuantizeProblem& of_x, const QuantizeProblem& of_w,
                             const RealValues& real) {
  require_small_enough(whole);
  const std::optional<ScaledMatrix> real_x = real.x_for(whole);
  const std::optional<ScaledMatrix> real_w = real.any_w();
  Case spec = whole;
  if (real_x) spec.m = real_x->values.rows;
  if (!real_x && !real_w && spec.sample) spec.k = std::min(spec.k, kMostK);
  const auto [rows, columns] = choose_rows(spec, real_x, real_w);

  OperandSample sample{host_operand(spec, Input::x, of_x, real_x, rows),
                       host_operand(spec, Input::w, of_w, real_w, columns),
                       spec.bias ? bias_for(spec, of_w, columns) : OwnedMatrix{},
                       std::make_shared<WeightedBackend>(rows, columns)};
  if (rows.count * columns.count < spec.m * spec.n)
    sample.parts.push_back(fmt::format("a sample of {} x {} outputs", rows.count, columns.count));
  if (spec.k < whole.k) sample.parts.push_back(fmt::format("the first {} of K", spec.k));
  return sample;
}

OperandSample sample_tensor(const Case& whole, const QuantizeProblem& problem,
                            const std::optional<Matrix>& real) {
  require_small_enough(whole);
  Case spec = whole;
  if (!real && (spec.m == 0 || spec.k == 0)) {
    spec.m = std::min<int64_t>(spec.m, 1);
    spec.k = std::min<int64_t>(spec.k, 1);
  } else if (!real && spec.sample) {
    // A sample keeps long the direction in which scales are shared.
    const int64_t least_columns = problem.fp8.scaling.is_column() ? kScaleBlock : kMostElements / kScaleBlock;
    spec.k = std::min(spec.k, std::max(least_columns, kMostElements / spec.m));
    spec.m = std::min(spec.m, kMostElements / spec.k);
  }
  const std::optional<ScaledMatrix> values = real ? std::optional(ScaledMatrix{*real}) : std::nullopt;
  RowSample rows{spec.m};
  if (constexpr int64_t kMost = kRealFactor * kMostElements; values && spec.sample && real->size() > kMost) {
    constexpr int64_t kLeastRows = 16;
    rows = sample_by_share(row_shares(*values, {}, element_of(spec.dtype)),
                           std::max(kMost / spec.k, kLeastRows));
  }
  OperandSample sample{.x = host_operand(spec, Input::x, problem, values, rows),
                       .backend = std::make_shared<WeightedBackend>(rows, rows)};
  if (sample.x.quantized.values.size() < whole.m * whole.k)
    sample.parts.push_back(fmt::format("a sample of {} x {} elements", rows.count, spec.k));
  return sample;
}

}  // namespace fp8bench
