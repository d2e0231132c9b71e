#include "numerics/causes/block_gains.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace fp8bench {
namespace {

using Numbers = std::vector<double>;

double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Least squares, through the Cholesky factor of the normal equations.
class LinearFit {
 public:
  explicit LinearFit(std::vector<Numbers> columns) : columns_(std::move(columns)) {
    constexpr double kLeastOwnShare = 1e-9;
    for (const Numbers& column : columns_) {
      Numbers row = forward(products_with(column, factor_.size()));
      const double own = dot(column, column) - dot(row, row);
      if (!(own > kLeastOwnShare * dot(column, column))) return;
      row.push_back(std::sqrt(own));
      factor_.push_back(std::move(row));
    }
  }

  // Not if a column is a sum of others, as on constant data.
  [[nodiscard]] bool is_determined() const { return factor_.size() == columns_.size(); }

  // Gives the coefficients, and takes what they explain from `values`.
  Numbers explain(Numbers& values) const {
    Numbers solution = forward(products_with(values, columns_.size()));
    for (std::size_t row = solution.size(); row-- > 0;) {
      solution[row] /= factor_[row][row];
      for (std::size_t above = 0; above < row; ++above)
        solution[above] -= factor_[row][above] * solution[row];
      for (std::size_t at = 0; at < values.size(); ++at) values[at] -= solution[row] * columns_[row][at];
    }
    return solution;
  }

  // Of a coefficient, where the values' noise has a variance of 1.
  [[nodiscard]] double variance(std::size_t column) const {
    Numbers unit(columns_.size());
    unit[column] = 1;
    unit = forward(unit);
    return dot(unit, unit);
  }

 private:
  [[nodiscard]] Numbers products_with(const Numbers& values, std::size_t columns) const {
    Numbers products(columns);
    for (std::size_t column = 0; column < columns; ++column) products[column] = dot(columns_[column], values);
    return products;
  }

  [[nodiscard]] Numbers forward(Numbers values) const {
    for (std::size_t row = 0; row < values.size(); ++row) {
      for (std::size_t above = 0; above < row; ++above) values[row] -= factor_[row][above] * values[above];
      values[row] /= factor_[row][row];
    }
    return values;
  }

  std::vector<Numbers> columns_;
  std::vector<Numbers> factor_;  // its lower triangle
};

// Each output counts in its own units, and not at all where it is not finite.
Numbers weighted(const GemmExcerpt& excerpt, const auto& value_at) {
  Numbers values(excerpt.outputs().size());
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    if (const double weight = excerpt.outputs()[at].weight; weight > 0) values[at] = value_at(at) * weight;
  }
  return values;
}

// From the nearest of the right results.
Numbers least_errors(const GemmExcerpt& excerpt) {
  Numbers least;
  for (const Outputs& right : excerpt.right_results()) {
    Numbers errors = weighted(excerpt, [&](int64_t at) { return excerpt.outputs()[at].found - right[at]; });
    if (least.empty() || dot(errors, errors) < dot(least, least)) least = std::move(errors);
  }
  return least;
}

}  // namespace

std::string blocks_that_stand_out(const GemmExcerpt& excerpt) {
  constexpr double kMostUnexplained = 0.1;  // of the error's variance
  constexpr double kLeastDeviations = 6;
  constexpr double kLeastChange = 0.01;
  constexpr std::size_t kMostListed = 6;
  const SmallGemm& gemm = excerpt.gemm();
  const std::vector<Outputs>& parts = excerpt.block_sums();
  std::vector<int64_t> blocks;  // that add anything
  std::vector<Numbers> terms;
  for (int64_t block = 0, columns = gemm.window().columns; block < std::ssize(parts); ++block) {
    Numbers term = weighted(excerpt, [&](int64_t at) {
      return parts[block][at] * gemm.scale(gemm.x, at / columns, block * gemm.block_length) *
             gemm.scale(gemm.w, at % columns, block * gemm.block_length);
    });
    if (dot(term, term) == 0) continue;
    blocks.push_back(block);
    terms.push_back(std::move(term));
  }
  const auto outputs =
      static_cast<double>(std::count_if(excerpt.outputs().begin(), excerpt.outputs().end(),
                                        [](const auto& output) { return output.weight > 0; }));
  const double freedom = outputs - static_cast<double>(blocks.size());
  const LinearFit fit(std::move(terms));
  if (freedom < std::max(outputs / 2, 16.0) || !fit.is_determined()) return "";

  Numbers errors = least_errors(excerpt);
  const double before = dot(errors, errors) / outputs;
  const Numbers changes = fit.explain(errors);
  const double noise = dot(errors, errors) / freedom;
  if (noise > kMostUnexplained * before) return "";
  std::vector<std::string> found;
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    const double least = std::max(kLeastDeviations * std::sqrt(noise * fit.variance(index)), kLeastChange);
    if (std::fabs(changes[index]) <= least) continue;
    // Adding 0 drops the sign of a zero.
    found.push_back(fmt::format("{:.2f} for block {}", std::round(100 * (1 + changes[index])) / 100 + 0.0,
                                blocks[index]));
  }
  if (found.empty() || 2 * found.size() > blocks.size()) return "";
  const std::string more =
      found.size() > kMostListed ? fmt::format(" and {} more", found.size() - kMostListed) : "";
  found.resize(std::min(found.size(), kMostListed));
  return fmt::format("a fit of each K block's gain gives {}{}, and about 1 for the others",
                     fmt::join(found, ", "), more);
}

}  // namespace fp8bench
