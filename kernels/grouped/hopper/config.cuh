// The compile-time description of a grouped kernel, in the terms of gemm/hopper/config.cuh.
#pragma once

#include <type_traits>

#include "kernels/grouped/hopper/shared_layout.hpp"

namespace fp8bench::hopper::grouped {

template <class Layout, Promotion kPromotionOf>
struct Block : Layout {
  using Stages = Block;
  static constexpr Promotion kPromotion = kPromotionOf;
  static constexpr bool kScaled = kPromotion == Promotion::scaled;
  static constexpr bool kSkewed = true;
  static constexpr bool kReleasesAtOnce = true;

  static constexpr Element kAFormat = Element::e4m3;
  static constexpr Element kBFormat = Element::e4m3;
  static constexpr int kWarpsPerTile = Layout::kMathThreads / 32;
  static constexpr int kWScaleRows = Layout::kTileN / kScaleBlock;
};

// One of the ways in which a block multiplies a tile: swapped for up to `kWidthOf` rows of x, or else
// upright.
template <class Block, int kWidthOf = Block::kTileN>
struct Method : Block {
  static constexpr int kWidth = kWidthOf;
  static constexpr bool kSwapped = kWidth < Block::kTileN;
  static constexpr int kSums = kWidth / 2;
  static constexpr int kSlabs = 1;
  static constexpr int kParts = kSwapped ? 1 : kWidth / kBoxColumns;
  static constexpr bool kPairs = false;
  static constexpr bool kPingpong = false;
};

// Calls `pick` with the promotion as a type whose `value` is known at compile time.
template <class Pick>
auto with_promotion(Promotion promotion, Pick pick) {
  using enum Promotion;
  if (promotion == scaled) return pick(std::integral_constant<Promotion, scaled>{});
  return promotion == plain ? pick(std::integral_constant<Promotion, plain>{})
                            : pick(std::integral_constant<Promotion, none>{});
}

}  // namespace fp8bench::hopper::grouped
