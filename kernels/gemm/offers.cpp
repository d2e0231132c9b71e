// The GEMM catalog: every variant, what it refuses, and the planner's order.
#include <algorithm>
#include <limits>

#include "kernels/gemm/cost_model.hpp"
#include "kernels/gemm/portable/portable.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

void add_variants(int shape_index, std::vector<GemmVariant>& variants) {
  const TileShape& tile = kTileShapes[shape_index];
  const std::string family = tile.swapped() ? "lowlatency-" : tile.pingpong() ? "pingpong-" : "persistent-";
  const std::string name = family + std::to_string(tile.m) + "x" + std::to_string(tile.n);
  const auto add = [&](const std::string& suffix, int cluster_m, int k_splits) {
    variants.push_back(
        {name + suffix, tile.kernel(), tile.m, tile.n, cluster_m, shape_index, {true, k_splits}});
  };
  add("", 1, 1);
  if (tile.multicasts()) add("-multicast", 2, 1);
  for (const int splits : {2, 3, 4, 6, 8}) {
    if (splits <= tile.max_k_splits()) add("-split" + std::to_string(splits), 1, splits);
  }
}

const std::vector<GemmVariant>& all_variants() {
  static const std::vector<GemmVariant> kVariants = [] {
    std::vector<GemmVariant> variants;
    for (std::size_t index = 0; index < kTileShapes.size(); ++index)
      add_variants(static_cast<int>(index), variants);
    variants.push_back({.name = "portable",
                        .tile_m = kPortableTileM,
                        .tile_n = kPortableTileN,
                        .arithmetic = {.wgmma = false}});
    return variants;
  }();
  return kVariants;
}

std::string_view batches_refusal(const GemmVariant& variant, const Product& problem) {
  constexpr int64_t kMostGridRows = 65535;
  const int64_t batches = problem.x.batches;
  if (problem.w.batches != batches) return "x and w must have equally many batches";
  if (batches == 1) return "";
  if (variant.kernel == GemmKernel::portable || !kTileShapes[variant.shape_index].takes_batches())
    return "it takes no batches";
  if (batches < 1 || batches > kMostGridRows) return "it takes from 1 to 65535 batches";
  if (problem.x.type != Element::e4m3 || problem.w.type != Element::e4m3) return "its batches are e4m3 only";
  if (problem.block_scaled() &&
      (problem.x != batched(problem.x, batches) || problem.w != batched(problem.w, batches)))
    return "each batch's block scales must begin where those before them end";
  return "";
}

std::string_view hopper_refusal(const GemmVariant& variant, const Product& problem,
                                const DeviceLimits& device) {
  const TileShape& tile = kTileShapes[variant.shape_index];
  const int splits = variant.arithmetic.k_splits;
  const int64_t tiles = ceil_div(problem.m(), tile.m) * ceil_div(problem.n(), tile.n) * splits;
  const std::string_view of_any_tile = wgmma_refusal(problem, tiles, tile.any_format, device);
  if (!of_any_tile.empty()) return of_any_tile;
  if (tile.fast_only() && promotion_of(problem) != Promotion::none) return "it needs fast accumulation";
  if (splits > 1 && problem.batch_invariant) return "it splits K, which batch_invariant forbids";
  if (problem.block_scaled() && problem.w.scale_strides.row % 4 != 0)
    return "the copy engine needs rows of w's scales that start at multiples of 16 bytes";
  if (splits > problem.k_blocks()) return "K has fewer blocks of 128 than it has splits";
  return "";
}

}  // namespace

std::string gemm_refusal(const GemmVariant& variant, const Product& problem, const DeviceLimits& device) {
  const std::string_view of_every_variant = gemm_problem_refusal(problem, device);
  if (!of_every_variant.empty()) return std::string(of_every_variant);
  if (const std::string_view of_batches = batches_refusal(variant, problem); !of_batches.empty())
    return std::string(of_batches);
  if (variant.kernel != GemmKernel::portable) return std::string(hopper_refusal(variant, problem, device));
  return std::string(
      grid_refusal(ceil_div(problem.m(), kPortableTileM) * ceil_div(problem.n(), kPortableTileN)));
}

std::vector<Offer<GemmVariant>> gemm_offers(const Product& problem, const DeviceLimits& device) {
  constexpr double kLastResort = std::numeric_limits<double>::max();
  constexpr double kRefused = std::numeric_limits<double>::infinity();
  std::vector<std::pair<double, Offer<GemmVariant>>> ranked;
  for (const GemmVariant& variant : all_variants()) {
    Offer<GemmVariant> offer{variant, gemm_refusal(variant, problem, device)};
    const double cost = !offer.refusal.empty() ? kRefused
                        : variant.kernel == GemmKernel::portable
                            ? kLastResort
                            : estimated_time_us(variant, problem, device);
    ranked.emplace_back(cost, std::move(offer));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& left, const auto& right) { return left.first < right.first; });
  std::vector<Offer<GemmVariant>> offers;
  offers.reserve(ranked.size());
  for (auto& [cost, offer] : ranked) offers.push_back(std::move(offer));
  return offers;
}

}  // namespace fp8bench
