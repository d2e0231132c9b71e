#include "numerics/layer/routes.hpp"

#include "numerics/backend/jobs.hpp"

namespace fp8bench {

Picks Picks::of_tokens(const std::vector<std::int32_t>& tokens) const {
  Picks some{.top_k = top_k, .expert_map = expert_map};
  for (const int64_t token : tokens) {
    some.ids.insert(some.ids.end(), &ids[token * top_k], &ids[token * top_k] + top_k);
    some.weights.insert(some.weights.end(), &weights[token * top_k], &weights[token * top_k] + top_k);
  }
  return some;
}

Picks fetch_picks(Backend& backend, const Matrix& ids, const Matrix& weights) {
  Picks picks{static_cast<int>(ids.columns), fetch<std::int32_t>(backend, ids.data, ids.size())};
  const OwnedMatrix on_host = pick(backend, weights, Lattice::over(ids.rows), Lattice::over(ids.columns));
  for (int64_t index = 0; index < ids.size(); ++index) picks.weights.push_back(on_host.view.at(0, index));
  return picks;
}

Picks dense_picks(int64_t tokens) {
  return {1, std::vector<std::int32_t>(tokens), std::vector(tokens, 1.0F)};
}

Routes sort_picks(const Picks& picks, int experts) {
  std::vector<std::vector<std::int32_t>> picks_of(experts);
  for (std::int32_t index = 0; index < std::ssize(picks.ids); ++index) {
    const std::int32_t id = picks.ids[index];
    const std::int32_t expert = picks.expert_map.empty() || id < 0 ? id : picks.expert_map.at(id);
    if (expert >= 0 && expert < experts) picks_of[expert].push_back(index);
  }
  Routes routes{.top_k = picks.top_k, .places = std::vector(picks.ids.size(), -1)};
  for (const std::vector<std::int32_t>& of_expert : picks_of) {
    for (const std::int32_t index : of_expert) {
      routes.places[index] = static_cast<std::int32_t>(routes.rows());
      routes.tokens.push_back(index / routes.top_k);
      routes.weights.push_back(picks.weights[index]);
    }
    routes.offsets.push_back(static_cast<std::int32_t>(routes.rows()));
  }
  return routes;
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
