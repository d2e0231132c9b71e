#include "base/core/routing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace fp8bench {
namespace {

// The standard fixes this generator's numbers, but not what its distributions make of them.
using Random = std::mt19937_64;
using Picks = std::vector<std::int32_t>;

// Moves `count` of the items, drawn at random, to the front.
void draw_first(int count, Picks& items, Random& random) {
  for (int place = 0; place < count; ++place)
    std::swap(items[place], items[place + random() % (items.size() - place)]);
}

Picks first_numbers(int count) {
  Picks numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Picks uniform_picks(int64_t tokens, const Mixture& mixture, Random& random) {
  Picks picks;
  Picks experts = first_numbers(mixture.experts);
  for (int64_t token = 0; token < tokens; ++token) {
    draw_first(mixture.top_k, experts, random);
    picks.insert(picks.end(), experts.begin(), experts.begin() + mixture.top_k);
  }
  return picks;
}

// The picks go round the GPUs, and on each GPU round its experts.
Picks balanced_picks(int64_t tokens, const Mixture& mixture) {
  Picks picks(tokens * mixture.top_k);
  for (std::size_t pick = 0; pick < picks.size(); ++pick) {
    const auto turn = static_cast<int>(pick % mixture.experts);
    picks[pick] = turn % mixture.ep * mixture.local_experts() + turn / mixture.ep;
  }
  return picks;
}

// The chance that a token picks each expert, the busiest first: a power of the rank. A token picks an expert
// only once, so with few experts the busiest gets less than 8 times the mean.
std::vector<double> skewed_chances(const Mixture& mixture) {
  constexpr double kPeakOverMean = 8;
  constexpr double kMostChance = 0.9;
  constexpr int kHalvings = 30;
  const double mean = static_cast<double>(mixture.top_k) / mixture.experts;
  const double peak = std::max(mean, std::min(kPeakOverMean * mean, kMostChance));
  std::vector<double> chances(mixture.experts);
  double power = 0;
  for (int halving = 0; halving < kHalvings; ++halving) {
    for (int rank = 0; rank < mixture.experts; ++rank) chances[rank] = peak * std::pow(rank + 1, -power);
    const bool too_flat = std::accumulate(chances.begin(), chances.end(), 0.0) > mixture.top_k;
    power += std::ldexp(too_flat ? 4 : -4, -halving);
  }
  return chances;
}

// The chances lie end to end on a line, and a token picks at `top_k` points that are one apart.
Picks skewed_picks(int64_t tokens, const Mixture& mixture, Random& random) {
  const std::vector<double> chances = skewed_chances(mixture);
  const int local = mixture.local_experts();
  Picks order = first_numbers(local);
  draw_first(local, order, random);
  std::vector<double> ends(mixture.experts);
  // Every GPU has its share of each range of ranks, and this one has the busiest expert.
  for (int expert = 0; expert < mixture.experts; ++expert)
    ends[expert] = chances[order[expert % local] * mixture.ep + expert / local];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Picks picks;
  for (int64_t token = 0; token < tokens; ++token) {
    const double offset = static_cast<double>(random() >> 11) * 0x1p-53;
    auto next = ends.begin();
    for (int slot = 0; slot < mixture.top_k; ++slot) {
      // The range keeps the picks apart whatever the rounding.
      next = std::upper_bound(next, ends.end() - (mixture.top_k - slot), offset + slot);
      picks.push_back(static_cast<std::int32_t>(next++ - ends.begin()));
    }
  }
  return picks;
}

Picks planned_picks(const Case& spec) {
  const Mixture& mixture = spec.mixture;
  Random random(mixture.planned_seed);
  if (mixture.group_sizes.empty()) {
    if (mixture.routing == Routing::balanced) return balanced_picks(spec.m, mixture);
    return (mixture.routing == Routing::uniform ? uniform_picks : skewed_picks)(spec.m, mixture, random);
  }
  Picks picks;
  for (int expert = 0; expert < mixture.experts; ++expert)
    picks.insert(picks.end(), mixture.group_sizes[expert], expert);
  draw_first(static_cast<int>(picks.size()), picks, random);
  return picks;
}

}  // namespace

Picks token_picks(const Case& spec) {
  Picks picks = planned_picks(spec);
  const int local = spec.mixture.local_experts();
  const auto turn = static_cast<int>((spec.seed - spec.mixture.planned_seed) % local);
  for (std::int32_t& expert : picks) {
    if (expert < local) expert = (expert + turn) % local;
  }
  return picks;
}

std::vector<int64_t> expert_counts(const Case& spec) {
  std::vector<int64_t> counts(spec.mixture.experts);
  for (const std::int32_t expert : token_picks(spec)) ++counts[expert];
  counts.resize(spec.mixture.local_experts());
  return counts;
}

ExpertLoad load_of(const std::vector<int64_t>& counts) {
  ExpertLoad load;
  for (const int64_t count : counts) {
    load.rows += count;
    load.active_experts += count > 0 ? 1 : 0;
    load.most_rows = std::max(load.most_rows, count);
  }
  return load;
}

}  // namespace fp8bench
