// The grouped GEMM's catalog: every variant, what it refuses, and the planner's order.
#include <algorithm>
#include <cmath>

#include "kernels/gemm/portable/portable.hpp"
#include "kernels/grouped/catalog.hpp"
#include "kernels/grouped/tile.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

GroupedVariant hopper_variant(int cluster) {
  return {.name = "grouped-" + std::to_string(kGroupedTileRows) + "x" + std::to_string(kGroupedTileColumns) +
                  (cluster > 1 ? "-multicast" : ""),
          .cluster = cluster,
          .workspace_bytes = sizeof(unsigned)};
}

// Sharing x spares L2 up to 30% of a tile's bytes, which counts once experts have several tiles of rows. It
// does not make up for a block that idles beside the last of a few columns of tiles.
bool multicast_pays(const GroupedProblem& problem, int64_t columns) {
  constexpr int kManyColumns = 11;
  return problem.mean_rows > kGroupedTileRows && (columns % 2 == 0 || columns >= kManyColumns);
}

std::string_view refusal_of(const GroupedVariant& variant, const GroupedProblem& problem,
                            const DeviceLimits& device) {
  const Product& gemm = problem.gemm;
  const std::string_view of_any_gemm = gemm_problem_refusal(gemm, device);
  if (!of_any_gemm.empty()) return of_any_gemm;
  if (gemm.w.batches < 1 || gemm.w.batches > kMaxExperts)
    return "w must have from 1 to 1024 experts or batches";
  if (gemm.x.batches != (problem.layout == ExpertLayout::masked ? gemm.w.batches : 1))
    return "x has a batch for each expert in the masked layout, and in no other";
  if (problem.rows() > INT32_MAX - kGroupedTileRows) return "x has too many rows for 32-bit counts";
  const int64_t tiles_across = ceil_div(gemm.n(), kGroupedTileColumns);
  if (!variant.arithmetic.wgmma) return grid_refusal(portable_tiles_down(problem) * tiles_across);
  if (gemm.bias) return "it adds no bias";
  if (gemm.out_type() == WideType::fp32) return "it writes bf16 or fp16 only";
  if (gemm.n() % 8 != 0 || gemm.out.strides.row % 8 != 0)
    return "it needs output rows of a multiple of 16 bytes";
  return wgmma_refusal(gemm, (problem.rows() / kGroupedTileRows + problem.experts()) * tiles_across, false,
                       device);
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
  if (fp8.columns == 0 || fp8.columns % kGroupedTileColumns != 0)
    return "it needs whole tiles of 128 columns";
  return fp8.aligned && fp8.strides.row % 16 == 0 ? "" : "it needs rows at multiples of 16 bytes";
}

}  // namespace

Offer<GroupedVariant> gated_offer(const GatedProblem& problem, const DeviceLimits& device) {
  const int64_t columns = problem.swiglu.result.fp8.columns / kGroupedTileColumns;
  GroupedVariant variant = hopper_variant(multicast_pays(problem.product, columns) ? 2 : 1);
  variant.name += "-swiglu";
  variant.workspace_bytes = kKeptOffset + std::size_t{kKeptBytesPerBlock} * device.sm_count;
  const std::string_view refusal = gating_refusal(problem);
  return {variant, std::string(refusal.empty() ? refusal_of(variant, problem.product, device) : refusal)};
}

// A block's work comes in pairs of whole tiles, of which it needs several for the last not to count. It reads
// its x twice, so the x of all the tiles in work must stay in L2.
bool gating_pays(const GatedProblem& problem, const DeviceLimits& device) {
  constexpr double kLeastPairsPerSm = 3.5;
  const GroupedProblem& product = problem.product;
  const double columns = static_cast<double>(problem.swiglu.result.fp8.columns) / kGroupedTileColumns;
  const double pairs = product.experts() * std::ceil(product.mean_rows / kGroupedTileRows) * columns;
  const double x_bytes = device.sm_count / columns * kGroupedTileRows * static_cast<double>(product.gemm.k());
  return product.mean_rows > kGroupedTileRows / 3.0 && pairs >= kLeastPairsPerSm * device.sm_count &&
         2 * x_bytes <= static_cast<double>(device.l2_bytes);
}

std::string grouped_refusal(const GroupedVariant& variant, const GroupedProblem& problem,
                            const DeviceLimits& device) {
  return std::string(refusal_of(variant, problem, device));
}

std::vector<Offer<GroupedVariant>> grouped_offers(const GroupedProblem& problem, const DeviceLimits& device) {
  const int cluster = multicast_pays(problem, ceil_div(problem.gemm.n(), kGroupedTileColumns)) ? 2 : 1;
  std::vector<Offer<GroupedVariant>> offers{{hopper_variant(cluster)},
                                            {hopper_variant(3 - cluster)},
                                            {{.name = "portable", .arithmetic = {.wgmma = false}}}};
  for (Offer<GroupedVariant>& offer : offers) offer.refusal = grouped_refusal(offer.variant, problem, device);
  std::stable_partition(offers.begin(), offers.end(),
                        [](const auto& offer) { return offer.refusal.empty(); });
  return offers;
}

}  // namespace fp8bench
