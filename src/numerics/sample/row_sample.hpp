// Chooses the rows that stand for a real matrix. In real data one token, or one channel, can hold nearly all
// of the energy, and an evenly spread sample would either miss it or count it many times over.
#pragma once

#include <optional>
#include <vector>

#include "numerics/model/matrix.hpp"

namespace fp8bench {

struct RowSample {
  int64_t count = 0;
  std::vector<int64_t> rows;    // empty for the first `count`
  std::vector<double> weights;  // of each row's part in a sum, with a mean of 1; empty where they are all 1

  [[nodiscard]] int64_t row(int64_t index) const { return rows.empty() ? index : rows[index]; }
  [[nodiscard]] double weight(int64_t index) const { return weights.empty() ? 1 : weights[index]; }
};

// How much each row of `operand` matters to its product with the rows of `other`, or without that to itself.
// The shares add up to 1, and none is 0. A row that is not finite in the type `wide` gets a large one. With
// `others_alike`, the rows of `other` count the same whatever their size. Both lie in host memory.
std::vector<double> row_shares(const ScaledMatrix& operand, const std::optional<ScaledMatrix>& other,
                               Element wide, bool others_alike = false);

// Each row is taken with a chance in proportion to its share, or for certain where that would exceed 1, and
// is weighted by the inverse of that chance.
RowSample sample_by_share(const std::vector<double>& shares, int64_t count);

// In ascending order. Every row has the same chance, and no period in the rows, such as a sequence's length,
// is favoured.
RowSample sample_evenly(int64_t rows, int64_t count);

}  // namespace fp8bench
