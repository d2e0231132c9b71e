// Where a layer's tokens go, and how their results come back. A dense layer is one expert that all tokens
// pick.
#pragma once

#include <vector>

#include "numerics/backend/backend.hpp"

namespace fp8bench {

// The router's choices: `top_k` for each token.
struct Picks {
  int top_k = 1;
  std::vector<std::int32_t> ids;
  std::vector<float> weights;
  std::vector<std::int32_t> expert_map;  // if not empty, each id's expert on this GPU, or -1

  [[nodiscard]] Picks of_tokens(const std::vector<std::int32_t>& tokens) const;
};

// Both matrices are tokens x top_k, and dense.
Picks fetch_picks(Backend& backend, const Matrix& ids, const Matrix& weights);
Picks dense_picks(int64_t tokens);

// The picks, sorted by expert and otherwise in their own order, make the rows.
struct Routes {
  int top_k = 1;
  std::vector<std::int32_t> offsets;  // each expert's end
  std::vector<std::int32_t> places;   // each pick's row, or -1 where its expert is another GPU's
  std::vector<std::int32_t> tokens;   // each row's
  std::vector<float> weights;         // each row's

  [[nodiscard]] int64_t rows() const { return std::ssize(tokens); }
  [[nodiscard]] int64_t first_row(int expert) const { return expert == 0 ? 0 : offsets[expert - 1]; }
};

Routes sort_picks(const Picks& picks, int experts);

// `from` has a row for each token, and the result one for each row. A tensor's one scale stays as it is.
OwnedMatrix gather(Backend& backend, const Matrix& from, const Routes& routes);
OwnedScaledMatrix gather(Backend& backend, const ScaledMatrix& from, const Routes& routes);

// As CombineJob. `to` may be wider than the type that its values are rounded to.
void combine(Backend& backend, const Matrix& results, const Routes& routes, bool weighted, Element rounded_to,
             const Matrix& to);

}  // namespace fp8bench
