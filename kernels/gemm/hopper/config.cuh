// The compile-time description of one Hopper kernel, and the step from run-time values to it.
#pragma once

#include <utility>

#include "kernels/gemm/hopper/arguments.cuh"

namespace fp8bench::hopper {

template <int kShapeIndex, Promotion kPromotionOf, Element kXFormat, Element kWFormat,
          bool kBatchedOf = false>
struct Config {
  using Stages = Config;  // what the ring is laid out by
  static constexpr TileShape kShape = kTileShapes[kShapeIndex];
  static constexpr Promotion kPromotion = kPromotionOf;
  static constexpr Stage kStage{kShape, kPromotion};

  static constexpr int kTileM = kShape.m;
  static constexpr int kTileN = kShape.n;
  static constexpr bool kPingpong = kShape.pingpong();
  static constexpr int kSlabs = kPingpong ? 2 : 1;  // of 64 rows, for each warpgroup
  static constexpr int kWidth = kShape.width();
  static constexpr int kSums = kWidth / 2;  // of a thread, for each slab
  static constexpr int kParts = kShape.parts();
  static constexpr bool kPairs = kShape.promotes_in_pairs(kPromotion) && !kShape.crowds(kBatchedOf);
  static constexpr bool kSwapped = kShape.swapped();
  static constexpr bool kScaled = kStage.scaled();
  static constexpr bool kGrouped = kStage.grouped();
  static constexpr bool kMx = kStage.mx();
  static constexpr bool kMixed = kPromotion == Promotion::mixed;
  static constexpr bool kScalesAtEnd = !kScaled && !kMx && !is_wide(kXFormat);  // by tensor or row
  static constexpr bool kBatched = kBatchedOf;    // the grid has a row for each batch
  static constexpr bool kSkewed = false;          // x's scales may start anywhere in a stage's first 16 bytes
  static constexpr bool kReleasesAtOnce = false;  // in `fast`, rather than behind the next K block
  static constexpr Element kAFormat = kSwapped ? kWFormat : kXFormat;
  static constexpr Element kBFormat = kSwapped ? kXFormat : kWFormat;

  static constexpr int kMathThreads = kShape.math_threads();
  static constexpr int kWarpsPerTile = kMathThreads / 32 / kSlabs;
  static constexpr int kThreads = kShape.threads(kPromotion);
  static constexpr int kMaxBlocksPerSm = kShape.max_blocks_per_sm(kPromotion, kBatched);
  static constexpr bool kMovesRegisters = kShape.moves_registers();

  static constexpr int kWOffset = kStage.w_offset();
  static constexpr int kOperandBytes = kStage.operand_bytes();
  static constexpr int kWScaleOffset = kStage.w_scale_offset();
  static constexpr int kWScaleRows = kStage.w_scale_rows();
  static constexpr int kScaleBytes = kStage.scale_bytes();
  static constexpr int kScaleCopies = kStage.scale_copies();
  static constexpr int kWScaleBytes = kStage.w_scale_bytes();
  static constexpr int kStripsPerWarp = strips_per_warp(kShape);
  static constexpr bool kHoldsStrips = kShape.holds_strips(kPromotion);
  static constexpr bool kTakesGeneral = !kShape.packed_only();
  static constexpr bool kMulticasts = kShape.multicasts();
  static constexpr int kMaxStages = kStage.max_stages();

  static __device__ int batch() { return kBatched ? static_cast<int>(blockIdx.y) : 0; }
};

// A `Family` has a GemmKernel `kKind` and a function template `kernel<Config>()`.
template <class Family, int kIndex, Element kX, Element kW, bool kBatched = false>
Kernel with_promotion(Promotion promotion) {
  if constexpr (kTileShapes[kIndex].takes_mx()) {
    if (promotion == Promotion::mx)
      return Family::template kernel<Config<kIndex, Promotion::mx, kX, kW, kBatched>>();
  }
  if constexpr (kTileShapes[kIndex].takes_groups() && !kBatched) {
    if (promotion == Promotion::grouped)
      return Family::template kernel<Config<kIndex, Promotion::grouped, kX, kW>>();
  }
  if constexpr (!kTileShapes[kIndex].fast_only()) {
    if (promotion == Promotion::plain)
      return Family::template kernel<Config<kIndex, Promotion::plain, kX, kW, kBatched>>();
    if (promotion == Promotion::scaled)
      return Family::template kernel<Config<kIndex, Promotion::scaled, kX, kW, kBatched>>();
  }
  return Family::template kernel<Config<kIndex, Promotion::none, kX, kW, kBatched>>();
}

template <class Family, int kIndex>
Kernel with_formats(const Product& problem) {
  using enum Element;
  if constexpr (kTileShapes[kIndex].kernel() == Family::kKind && kTileShapes[kIndex].takes_mixed()) {
    if (promotion_of(problem) == Promotion::mixed)
      return Family::template kernel<Config<kIndex, Promotion::mixed, bf16, e4m3>>();
  }
  if constexpr (kTileShapes[kIndex].kernel() == Family::kKind && !kTileShapes[kIndex].mixed_only()) {
    const Promotion promotion = promotion_of(problem);
    if constexpr (kTileShapes[kIndex].takes_bf16()) {
      if (!problem.is_fp8()) return Family::template kernel<Config<kIndex, Promotion::none, bf16, bf16>>();
    }
    if constexpr (kTileShapes[kIndex].takes_batches()) {
      if (problem.x.batches > 1) return with_promotion<Family, kIndex, e4m3, e4m3, true>(promotion);
    }
    return with_promotion<Family, kIndex, e4m3, e4m3>(promotion);
  } else {
    return nullptr;
  }
}

template <class Family, int kIndex>
Kernel with_e5m2(const Product& problem) {
  using enum Element;
  constexpr TileShape kTile = kTileShapes[kIndex];
  const Promotion promotion = promotion_of(problem);
  if constexpr (kTile.kernel() == Family::kKind && kTile.e5m2_operands == 2) {
    if (problem.e5m2_operands() == 2) return with_promotion<Family, kIndex, e5m2, e5m2>(promotion);
  }
  if constexpr (kTile.kernel() == Family::kKind && kTile.e5m2_operands > 0) {
    return problem.x.type == e5m2 ? with_promotion<Family, kIndex, e5m2, e4m3>(promotion)
                                  : with_promotion<Family, kIndex, e4m3, e5m2>(promotion);
  } else {
    return nullptr;
  }
}

// The kernels with an e5m2 operand are found apart from the others, so that the two sets can compile at once.
template <class Family, bool kE5m2>
Kernel find_kernel(int shape_index, const Product& problem) {
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    if constexpr (kE5m2) {
      return std::array{&with_e5m2<Family, kIndex>...}[shape_index](problem);
    } else {
      return std::array{&with_formats<Family, kIndex>...}[shape_index](problem);
    }
  }
  (std::make_integer_sequence<int, kTileShapes.size()>{});
}

}  // namespace fp8bench::hopper
