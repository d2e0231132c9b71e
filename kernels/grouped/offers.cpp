// The grouped GEMM's catalog: every variant, what it refuses, and the planner's order.
#include <algorithm>
#include <cmath>

#include "kernels/gemm/mx/fold.hpp"
#include "kernels/gemm/portable/portable.hpp"
#include "kernels/grouped/catalog.hpp"
#include "kernels/grouped/tile.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

GroupedVariant hopper_variant(Extent tile, bool multicasts, bool staged = false) {
  return {.name = "grouped-" + std::to_string(tile.rows) + "x" + std::to_string(tile.columns) +
                  (staged ? "-staged" : "") + (multicasts ? "-multicast" : ""),
          .tile = tile,
          .cluster = multicasts ? 2 : 1,
          .staged = staged,
          .workspace_bytes = kGroupedWorkspaceBytes};
}

GroupedVariant folding(GroupedVariant variant, const GroupedProblem& problem) {
  variant.name = "grouped-folded";
  variant.arithmetic.mx_scales = MxScales::folded;
  variant.workspace_bytes = FoldedPlaces(problem.gemm.x, kGroupedWorkspaceBytes).end;
  return variant;
}

// Sharing x spares L2 up to 30% of a tall tile's bytes, which counts once experts have several tiles of rows.
// It does not make up for a block that idles beside the last of a few columns of tiles.
bool sharing_x_pays(const GroupedProblem& problem) {
  constexpr int kManyColumns = 11;
  const int64_t columns = ceil_div(problem.gemm.n(), kTallTile.columns);
  return problem.mean_rows > kTallTile.rows && (columns % 2 == 0 || columns >= kManyColumns);
}

// Blocks that share w keep in step, which costs about as much as it spares L2. It pays where w would
// otherwise come from memory twice: for a small second tile, or where K is long.
bool sharing_w_pays(const GroupedProblem& problem) {
  constexpr int64_t kLongK = 4096;
  return problem.mean_rows > 0.75 * kWideTile.rows &&
         (problem.mean_rows <= 1.5 * kWideTile.rows || problem.gemm.k() > kLongK);
}

// Stores are much of a tile's time where K is short. But strips take the place of a stage, which is missed
// unless most of w comes from L2.
bool staging_pays(const GroupedProblem& problem) {
  constexpr int64_t kShortK = 1024;
  return problem.mean_rows > 2 * kTallTile.rows && problem.gemm.k() <= kShortK;
}

// Wide tiles are few, and a block needs several for its last not to count.
constexpr double kEnoughWideTiles = 3;

double wide_tiles_per_sm(const GroupedProblem& problem, const DeviceLimits& device) {
  return problem.experts() * std::ceil(problem.mean_rows / kWideTile.rows) *
         static_cast<double>(ceil_div(problem.gemm.n(), kWideTile.columns)) / device.sm_count;
}

std::string_view refusal_of(const GroupedVariant& variant, const GroupedProblem& problem,
                            const DeviceLimits& device) {
  const Product& gemm = problem.gemm;
  const std::string_view of_any_gemm = gemm_problem_refusal(gemm, device);
  if (!of_any_gemm.empty()) return of_any_gemm;
  if (gemm.is_for_training()) return "it takes no groups on w, no `c` and no FP8 output";
  if (gemm.w.batches < 1 || gemm.w.batches > kMaxExperts)
    return "w must have from 1 to 1024 experts or batches";
  if (gemm.x.batches != (problem.layout == ExpertLayout::masked ? gemm.w.batches : 1))
    return "x has a batch for each expert in the masked layout, and in no other";
  if (gemm.x.scaling == kPerMxBlock) return "the rows of x cannot share scales, as experts begin at any row";
  if (problem.rows() > INT32_MAX - kTallTile.rows) return "x has too many rows for 32-bit counts";
  if (problem.gathers && variant.tile != kWideTile) return "it does not gather";
  if (problem.gathers && (gemm.k() % 16 != 0 || gemm.x.strides.row > INT32_MAX))
    return "it gathers rows of a multiple of 16 bytes, and under 2 GiB";
  const int64_t tiles_across = ceil_div(gemm.n(), kBoxColumns);
  if (variant.is_portable()) return grid_refusal(portable_tiles_down(problem) * tiles_across);
  if (variant.arithmetic.mx_scales == MxScales::folded) {
    if (!folding_refusal(gemm).empty()) return folding_refusal(gemm);
  } else if (gemm.is_mx()) {
    return "it takes MXFP8 only once that is folded";
  }
  if (gemm.out_type() == WideType::fp32) return "it writes bf16 or fp16 only";
  if (!gemm.out.aligned || gemm.n() % 8 != 0 || gemm.out.strides.row % 8 != 0)
    return "it needs output rows of a multiple of 16 bytes";
  return wgmma_refusal(gemm, (problem.rows() / kWideTile.rows + problem.experts()) * tiles_across, 0, device);
}

std::string_view gating_refusal(const GatedProblem& problem) {
  const QuantizeProblem& result = problem.swiglu.result;
  const Product& gemm = problem.product.gemm;
  if (problem.swiglu.producer != Producer::swiglu || problem.swiglu.input_columns() != gemm.n() ||
      result.wide != gemm.out_type())
    return "the product is not this SwiGLU's input";
  const Fusion& fusion = problem.swiglu.fusion;
  if (fusion.gate_layout == GateLayout::interleaved || fusion.activation_inputs() == 1)
    return "it needs gate and up apart";
  const Operand& fp8 = result.fp8;
  const bool by_group = fp8.scaling == kPerGroup && fp8.scale_strides.row == 1;
  if (gemm.block_scaled() ? !by_group : !result.static_scale)
    return "a tile must hold all that shares a scale";
  if (fp8.type != Element::e4m3 || fp8.scale_type != Element::fp32)
    return "it writes e4m3 with fp32 scales only";
  if (fp8.columns == 0 || fp8.columns % kBoxColumns != 0) return "it needs whole tiles of 128 columns";
  return fp8.aligned && fp8.strides.row % 16 == 0 ? "" : "it needs rows at multiples of 16 bytes";
}

}  // namespace

Offer<GroupedVariant> gated_offer(const GatedProblem& problem, const DeviceLimits& device) {
  GroupedVariant variant = hopper_variant(kWideTile, sharing_w_pays(problem.product));
  variant.name += "-swiglu";
  const std::string_view refusal = gating_refusal(problem);
  return {variant, std::string(refusal.empty() ? refusal_of(variant, problem.product, device) : refusal)};
}

// Gathering slows the main loop by a tenth, and every column of tiles does it again. A copy of the rows is
// made only once.
bool gathering_pays(const GroupedProblem& problem, const DeviceLimits& device) {
  constexpr int64_t kMostColumns = 3072;
  constexpr double kCostlyRows = 16, kFewestTiles = 1.4;
  return problem.gemm.n() <= kMostColumns &&
         wide_tiles_per_sm(problem, device) >=
             (problem.mean_rows >= kCostlyRows ? kFewestTiles : kEnoughWideTiles);
}

// A product that gathers has wide tiles anyway. Otherwise they are wasted on a few rows of a dense product.
bool gating_pays(const GatedProblem& problem, const DeviceLimits& device) {
  const GroupedProblem& product = problem.product;
  return product.gathers || (wide_tiles_per_sm(product, device) >= kEnoughWideTiles &&
                             (product.has_counts || product.mean_rows > kWideTile.rows));
}

std::string grouped_refusal(const GroupedVariant& variant, const GroupedProblem& problem,
                            const DeviceLimits& device) {
  return std::string(refusal_of(variant, problem, device));
}

std::vector<Offer<GroupedVariant>> grouped_offers(const GroupedProblem& problem, const DeviceLimits& device) {
  const bool shares_x = sharing_x_pays(problem), shares_w = sharing_w_pays(problem),
             staged = staging_pays(problem);
  std::vector<Offer<GroupedVariant>> offers{
      {hopper_variant(kTallTile, shares_x, staged)},
      {hopper_variant(kTallTile, !shares_x, staged)},
      {hopper_variant(kTallTile, shares_x, !staged)},
      {hopper_variant(kTallTile, !shares_x, !staged)},
      {hopper_variant(kWideTile, shares_w)},
      {hopper_variant(kWideTile, !shares_w)},
      {folding(hopper_variant(kTallTile, shares_x, staged), problem)},
      {{.name = "portable",
        .arithmetic = portable_arithmetic(large_portable_shape(device), problem.gemm, device)}}};
  for (Offer<GroupedVariant>& offer : offers) offer.refusal = grouped_refusal(offer.variant, problem, device);
  std::stable_partition(offers.begin(), offers.end(),
                        [](const auto& offer) { return offer.refusal.empty(); });
  return offers;
}

}  // namespace fp8bench
