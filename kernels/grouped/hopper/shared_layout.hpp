// Where things lie in a grouped kernel's shared memory, as byte offsets.
#pragma once

#include "kernels/catalog.hpp"
#include "kernels/gemm/shared_layout.hpp"
#include "kernels/grouped/problem.hpp"
#include "kernels/grouped/tile.hpp"

namespace fp8bench::hopper::grouped {

// The dealer is at most a ring's stages and two tiles ahead of the math warps, so a slot is read before it is
// used again.
inline constexpr int kQueueSlots = 16;
inline constexpr int kQueueSlotBytes = 32;  // a tile and its barrier

// A stage has a K block of a tile's x and w, and a place for their scales, in two copies. With
// `kStripsOf`, results pass through a place of their own on their way out.
template <int kRows, int kColumns, int kStages, bool kStripsOf = false>
struct Layout {
  static constexpr int kTileM = kRows;
  static constexpr int kTileN = kColumns;
  static constexpr int kMaxStages = kStages;
  static constexpr int kWOffset = kRows * kTileK;
  static constexpr int kOperandBytes = kWOffset + kColumns * kTileK;
  // x's scales are fetched from a multiple of 16 bytes, which need not be where an expert starts.
  static constexpr int kWScaleOffset = (kRows + 4) * 4;
  static constexpr int kScaleBytes = kWScaleOffset + kColumns * 4;
  static constexpr int kScaleCopies = 2;

  static constexpr bool kStrips = kStripsOf;
  static constexpr int kStripsOffset = kStages * kOperandBytes;
  static constexpr int kScalesOffset = kStripsOffset + (kStrips ? kRows * kColumns * 2 : 0);
  static constexpr int kBarriersOffset = kScalesOffset + kStages * kScaleCopies * kScaleBytes;
  static constexpr int kQueueOffset = kBarriersOffset + kStages * SharedLayout::kBarrierPairBytes;
  static constexpr int kEnd = kQueueOffset + kQueueSlots * kQueueSlotBytes;
  static_assert(kQueueSlots > kStages + 2);

  static constexpr SharedLayout ring() {
    return {.stages = kStages, .scales = kScalesOffset, .barriers = kBarriersOffset};
  }
};

// The kernels that take counts keep each expert's rows at the end. They have a math warpgroup for each 64
// rows, and the rest of 512 threads for the loaders and the dealer.
template <int kRows, int kColumns, int kStages, bool kStrips = false>
struct CountedLayout : Layout<kRows, kColumns, kStages, kStrips> {
  static constexpr int kCopiedOffset = CountedLayout::kEnd;  // a third barrier for each stage of a wide tile
  static constexpr int kSpansOffset = kCopiedOffset + kStages * 8;
  static constexpr int kSharedBytes = kSpansOffset + kMaxExperts * 8;
  static constexpr int kMathThreads = kRows / kWgmmaRows * kWarpgroupThreads;
  static constexpr int kThreads = 4 * kWarpgroupThreads;
  static_assert(kSharedBytes <= DeviceLimits{}.shared_bytes_per_block);
};

// A tall tile has room for strips or for a fifth stage.
using TallLayout = CountedLayout<kTallTile.rows, kTallTile.columns, 5>;
using StagedLayout = CountedLayout<kTallTile.rows, kTallTile.columns, 4, true>;
using WideLayout = CountedLayout<kWideTile.rows, kWideTile.columns, 4>;

}  // namespace fp8bench::hopper::grouped
