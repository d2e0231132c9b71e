#include "numerics/layer/routes.hpp"

#include <algorithm>
#include <numeric>

#include "numerics/backend/jobs.hpp"

namespace fp8bench {

Routes sort_picks(Backend& backend, const Matrix& ids, const Matrix& weights, int experts) {
  const std::vector<std::int32_t> picked = fetch<std::int32_t>(backend, ids.data, ids.size());
  const OwnedMatrix weight_of = pick(backend, weights, Lattice::over(ids.rows), Lattice::over(ids.columns));
  std::vector<std::vector<std::int32_t>> picks_of(experts);
  for (std::int32_t index = 0; index < std::ssize(picked); ++index) {
    if (picked[index] >= 0 && picked[index] < experts) picks_of[picked[index]].push_back(index);
  }
  Routes routes{.top_k = static_cast<int>(ids.columns), .places = std::vector(picked.size(), -1)};
  for (const std::vector<std::int32_t>& picks : picks_of) {
    for (const std::int32_t index : picks) {
      routes.places[index] = static_cast<std::int32_t>(routes.rows());
      routes.tokens.push_back(index / routes.top_k);
      routes.weights.push_back(weight_of.view.at(index / routes.top_k, index % routes.top_k));
    }
    routes.offsets.push_back(static_cast<std::int32_t>(routes.rows()));
  }
  return routes;
}

Routes dense_routes(int64_t tokens) {
  std::vector<std::int32_t> in_order(tokens);
  std::iota(in_order.begin(), in_order.end(), 0);
  return {1, {static_cast<std::int32_t>(tokens)}, in_order, in_order, std::vector(tokens, 1.0F)};
}

OwnedMatrix gather(Backend& backend, const Matrix& from, const Routes& routes) {
  OwnedMatrix rows = allocate_matrix(backend, from.type, routes.rows(), from.columns);
  backend.run({GatherJob{from, put(backend, routes.tokens).get(), rows.view}});
  return rows;
}

OwnedScaledMatrix gather(Backend& backend, const ScaledMatrix& from, const Routes& routes) {
  const OwnedMatrix values = gather(backend, from.values, routes);
  const OwnedMatrix scales =
      from.scaling.is_tensor() ? OwnedMatrix{{}, from.scales} : gather(backend, from.scales, routes);
  return {{values.memory, scales.memory}, {values.view, scales.view, from.scaling}};
}

void combine(Backend& backend, const Matrix& results, const Routes& routes, bool weighted, Element rounded_to,
             const Matrix& to) {
  backend.run({CombineJob{results, weighted ? put(backend, routes.weights).get() : nullptr,
                          put(backend, routes.places).get(), routes.top_k, rounded_to, to}});
}

}  // namespace fp8bench
