// The GEMM catalog: every variant, what it refuses, and the planner's order.
#include <algorithm>
#include <limits>

#include "kernels/gemm/cost_model.hpp"
#include "kernels/gemm/mx/restated.hpp"
#include "kernels/gemm/portable/portable.hpp"
#include "kernels/gemm/realign.hpp"
#include "kernels/gemm/schedule.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

constexpr GemmArithmetic widened_arithmetic(int k_splits) {
  return {Instruction::bf16, k_splits, Accumulate::fast, MxScales::in_core};
}

void add_variants(int shape_index, bool mixes, std::vector<GemmVariant>& variants) {
  const TileShape& tile = kTileShapes[shape_index];
  if (mixes ? !tile.takes_mixed() : tile.mixed_only()) return;
  const std::string family = mixes             ? "mixed-"
                             : tile.swapped()  ? "lowlatency-"
                             : tile.pingpong() ? "pingpong-"
                                               : "persistent-";
  const std::string name = family + std::to_string(tile.m) + "x" + std::to_string(tile.n);
  const auto add = [&](const std::string& suffix, int cluster_m, int k_splits) {
    variants.push_back(
        {name + suffix, tile.kernel(), tile.m, tile.n, cluster_m, shape_index,
         mixes ? widened_arithmetic(k_splits) : GemmArithmetic{Instruction::native, k_splits}});
  };
  add("", 1, 1);
  if (tile.multicasts() && !mixes) add("-multicast", 2, 1);
  for (const int splits : {2, 3, 4, 6, 8}) {
    if (splits <= tile.max_k_splits()) add("-split" + std::to_string(splits), 1, splits);
  }
}

std::vector<GemmVariant> hopper_variants(bool mixes) {
  std::vector<GemmVariant> variants;
  for (int index = 0; index < std::ssize(kTileShapes); ++index) add_variants(index, mixes, variants);
  return variants;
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
  if (problem.w.scaling == kPerBlock &&
      (problem.x != batched(problem.x, batches) || problem.w != batched(problem.w, batches)))
    return "each batch's block scales must begin where those before them end";
  return "";
}

std::string_view hopper_refusal(const GemmVariant& variant, const Product& problem,
                                const DeviceLimits& device) {
  const TileShape& tile = kTileShapes[variant.shape_index];
  const int splits = variant.arithmetic.k_splits;
  const int64_t tiles = ceil_div(problem.m(), tile.m) * ceil_div(problem.n(), tile.n) * splits;
  const std::string_view of_any_tile = wgmma_refusal(problem, tiles, tile.e5m2_operands, device);
  if (!of_any_tile.empty()) return of_any_tile;
  if (is_wide(problem.w.type) && !tile.takes_bf16()) return "it is not compiled for bf16";
  if (problem.is_mx() && !tile.takes_mx()) return "it is not compiled for MXFP8";
  if (promotion_of(problem) == Promotion::grouped && !tile.takes_groups())
    return "it is not compiled for groups on w";
  if (tile.packed_only() && !has_packed_output(problem))
    return "it writes only bf16 or fp16, without `c`, in rows of a multiple of 16 bytes";
  if (tile.fast_only() && promotion_of(problem) != Promotion::none) return "it needs fast accumulation";
  if (splits > 1 && problem.batch_invariant) return "it splits K, which batch_invariant forbids";
  if (problem.block_scaled() && problem.w.scaling != kPerGroup && problem.w.scale_strides.row % 4 != 0)
    return "the copy engine needs rows of w's scales that start at multiples of 16 bytes";
  if (splits > problem.k_blocks()) return "K has fewer blocks of 128 than it has splits";
  return "";
}

std::string_view refusal_of(const GemmVariant& variant, const Product& problem, const DeviceLimits& device) {
  const std::string_view of_every_variant = gemm_problem_refusal(problem, device);
  if (!of_every_variant.empty()) return of_every_variant;
  if (variant.realigns) {
    if (has_aligned_rows(problem.x) && has_aligned_rows(problem.w)) return "the rows are aligned as they are";
    return refusal_of(after_realigning(variant), realigned(problem), device);
  }
  if (const std::string_view of_batches = batches_refusal(variant, problem); !of_batches.empty())
    return of_batches;
  if (variant.kernel == GemmKernel::portable) return portable_refusal(variant, problem);
  if (!variant.restates()) return hopper_refusal(variant, problem, device);
  const std::string_view of_restating = variant.folds()   ? folding_refusal(problem)
                                        : variant.mixes() ? mixing_refusal(problem)
                                                          : widening_refusal(problem);
  return of_restating.empty() ? hopper_refusal(variant, restated(problem, variant), device) : of_restating;
}

// The portable kernel is as fast for the smallest problems, and for few rows that it can read by words.
bool realigning_pays(const Product& problem) {
  constexpr int64_t kSmallProduct = 1 << 20, kFewRows = 32;
  if (problem.m() * problem.w.size() < kSmallProduct && problem.k_blocks() <= 2) return false;
  const bool in_words = problem.aligned() && (problem.x.strides.row | problem.w.strides.row) % 4 == 0;
  return !in_words || problem.m() > kFewRows || problem.w.batches > 1 || problem.batch_invariant;
}

double cost_of(const GemmVariant& variant, const Product& problem, const DeviceLimits& device) {
  constexpr double kBytesPerUs = 2.8e6, kFoldStartUs = 1.5, kWidenStartUs = 4;
  constexpr double kLastResort = std::numeric_limits<double>::max() / 2;
  if (variant.kernel == GemmKernel::portable) return kLastResort;
  if (variant.realigns) return realigning_pays(problem) ? 0 : 2 * kLastResort;
  if (!variant.restates()) return estimated_time_us(variant, problem, device);
  const bool x_alone = variant.folds() || variant.mixes();
  const auto bytes =
      static_cast<double>((variant.folds() ? 2 : 3) * (problem.x.size() + (x_alone ? 0 : problem.w.size())));
  return (x_alone ? kFoldStartUs : kWidenStartUs) + bytes / kBytesPerUs / memory_speed(device) +
         estimated_time_us(variant, restated(problem, variant), device);
}

std::vector<Offer<GemmVariant>> ranked(const std::vector<GemmVariant>& variants, const Product& problem,
                                       const DeviceLimits& device) {
  std::vector<std::pair<double, Offer<GemmVariant>>> costs;
  for (const GemmVariant& variant : variants) {
    Offer<GemmVariant> offer{variant, gemm_refusal(variant, problem, device)};
    const double cost =
        offer.refusal.empty() ? cost_of(variant, problem, device) : std::numeric_limits<double>::infinity();
    costs.emplace_back(cost, std::move(offer));
  }
  std::stable_sort(costs.begin(), costs.end(),
                   [](const auto& left, const auto& right) { return left.first < right.first; });
  std::vector<Offer<GemmVariant>> offers;
  offers.reserve(costs.size());
  for (auto& [cost, offer] : costs) offers.push_back(std::move(offer));
  return offers;
}

// One variant stands for all the tiles that could follow, as the best of them.
GemmVariant restating(MxScales how, const Product& problem, const DeviceLimits& device) {
  const bool folds = how == MxScales::folded;
  std::vector<GemmVariant> variants = hopper_variants(/*mixes=*/false);
  std::erase_if(variants, [&](const GemmVariant& variant) {
    return !folds && variant.kernel == GemmKernel::low_latency;
  });
  if (!problem.is_mx()) variants.resize(1);
  for (GemmVariant& variant : variants) {
    variant.name = folds ? "folded" : "widened";
    const int splits = variant.arithmetic.k_splits;
    variant.arithmetic = folds ? GemmArithmetic{Instruction::native, splits, Accumulate::fast, how}
                               : widened_arithmetic(splits);
    variant.workspace_bytes =
        folds ? FoldedPlaces(problem.x, 0).end : widened_bytes(problem.w) + widened_bytes(problem.x);
  }
  return ranked(variants, problem, device).front().variant;
}

std::vector<GemmVariant> variants_for_aligned_rows(const Product& problem, const DeviceLimits& device) {
  std::vector<GemmVariant> variants = hopper_variants(/*mixes=*/false);
  if (problem.is_mx()) {
    for (GemmVariant& variant : variants) variant.arithmetic.sums = Accumulate::precise;
  }
  for (GemmVariant& variant : hopper_variants(/*mixes=*/true)) {
    variant.workspace_bytes = widened_bytes(problem.x);
    variants.push_back(std::move(variant));
  }
  for (const MxScales how : {MxScales::folded, MxScales::in_core})
    variants.push_back(restating(how, problem, device));
  return variants;
}

// Likewise for those that could follow the copies. Folded weights are prepared beforehand, and not from a
// copy.
GemmVariant realigning(const Product& problem, const DeviceLimits& device) {
  GemmVariant best{.kernel = GemmKernel::persistent};
  if (!has_aligned_rows(problem.x) || !has_aligned_rows(problem.w)) {
    std::vector<GemmVariant> variants = variants_for_aligned_rows(realigned(problem), device);
    std::erase_if(variants, [](const GemmVariant& variant) { return variant.folds(); });
    best = ranked(variants, realigned(problem), device).front().variant;
    best.workspace_bytes += realigned_bytes(problem.w) + realigned_bytes(problem.x);
  }
  best.name = "realigned";
  best.realigns = true;
  return best;
}

}  // namespace

std::string gemm_refusal(const GemmVariant& variant, const Product& problem, const DeviceLimits& device) {
  return std::string(refusal_of(variant, problem, device));
}

std::vector<Offer<GemmVariant>> gemm_offers(const Product& problem, const DeviceLimits& device) {
  std::vector<GemmVariant> variants = variants_for_aligned_rows(problem, device);
  variants.push_back(realigning(problem, device));
  for (GemmVariant& variant : portable_variants(problem, device)) variants.push_back(std::move(variant));
  return ranked(variants, problem, device);
}

}  // namespace fp8bench
