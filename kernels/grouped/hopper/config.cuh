// The compile-time description of a grouped kernel, in the terms of gemm/hopper/config.cuh.
#pragma once

#include "kernels/grouped/hopper/arguments.cuh"

namespace fp8bench::hopper::grouped {

template <Promotion kPromotionOf, bool kGatedOf>
struct Block : StageLayout {
  using Stages = Block;
  static constexpr Promotion kPromotion = kPromotionOf;
  static constexpr bool kScaled = kPromotion == Promotion::scaled;
  static constexpr bool kGated = kGatedOf;
  static constexpr bool kSkewed = true;
  static constexpr bool kReleasesAtOnce = true;

  static constexpr int kTileN = kGroupedTileColumns;
  static constexpr Fp8Format kAFormat = Fp8Format::e4m3;
  static constexpr Fp8Format kBFormat = Fp8Format::e4m3;
  static constexpr int kWarpsPerTile = kMathThreads / 32;
  static constexpr int kWScaleRows = 1;
  static constexpr int kMaxStages = kRingLayout.stages;
};

// One of the ways in which a block multiplies a tile: swapped for up to `kWidthOf` rows of x, or else
// upright.
template <class Block, int kWidthOf = kGroupedTileColumns>
struct Method : Block {
  static constexpr int kWidth = kWidthOf;
  static constexpr bool kSwapped = kWidth < kGroupedTileColumns;
  static constexpr int kSums = kWidth / 2;
  static constexpr int kSlabs = 1;
  static constexpr int kParts = 1;
  static constexpr bool kPairs = false;
  static constexpr bool kPingpong = false;
};

}  // namespace fp8bench::hopper::grouped
