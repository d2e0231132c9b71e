// Where things lie in a Hopper kernel's shared memory. It is sized here and nowhere else.
#pragma once

#include <algorithm>

#include "kernels/gemm/tiles.hpp"

namespace fp8bench {

// One step of the pipeline: a K block of x, the same of w, and their block scales.
struct Stage {
  TileShape tile;
  Promotion promotion;

  // w's scales are fetched 4 K blocks wide, since the copy engine moves 16 bytes or more.
  static constexpr int kWScaleColumns = 4;
  static constexpr int kBoxAlignment = 128;
  // MXFP8's scales are fetched this many K blocks ahead, as a word for each row. A stage has them as floats.
  static constexpr int kMxWordsAhead = 8;
  static constexpr int kMxGroups = kTileK / kMxGroup;

  [[nodiscard]] constexpr bool grouped() const { return promotion == Promotion::grouped; }
  [[nodiscard]] constexpr bool scaled() const { return promotion == Promotion::scaled || grouped(); }
  [[nodiscard]] constexpr bool mx() const { return promotion == Promotion::mx; }
  // A K block of bf16 comes as two boxes.
  [[nodiscard]] constexpr int x_boxes() const { return promotion == Promotion::mixed ? 2 : 1; }
  [[nodiscard]] constexpr int w_offset() const { return x_boxes() * tile.m * kTileK; }
  [[nodiscard]] constexpr int operand_bytes() const { return w_offset() + tile.n * kTileK; }
  [[nodiscard]] constexpr int max_stages() const { return std::min(24, (227 << 10) / operand_bytes()); }
  // The rows of w's scales that a tile can reach into.
  [[nodiscard]] constexpr int w_scale_rows() const {
    const bool straddles = kScaleBlock % tile.n != 0 && tile.n % kScaleBlock != 0;
    return ceil_div(tile.n, kScaleBlock) + (straddles ? 1 : 0);
  }
  [[nodiscard]] constexpr int w_scale_offset() const {
    return round_up(tile.m * (mx() ? kMxGroups : 1) * 4, kBoxAlignment);
  }
  [[nodiscard]] constexpr int scale_bytes() const {
    if (mx()) return w_scale_offset() + tile.n * kMxGroups * 4;
    return scaled() ? w_scale_offset() + round_up(w_scale_bytes(), kBoxAlignment) : 0;
  }
  // A swapped or grouped tile has many scales to read, and its stage may be given back before the last. So
  // each lap of the ring has its own.
  [[nodiscard]] constexpr int scale_copies() const { return (tile.swapped() && !mx()) || grouped() ? 2 : 1; }
  // What the copy engine delivers.
  [[nodiscard]] constexpr int w_scale_bytes() const {
    if (grouped()) return tile.n * 4;
    return scaled() ? w_scale_rows() * kWScaleColumns * 4 : 0;
  }
};

// The persistent kernel's warps store their 16 rows in strips of 128 bytes.
inline constexpr int kStripRows = 16;
inline constexpr int kStripColumns = 64;
inline constexpr int kStripBytes = kStripRows * kStripColumns * 2;
inline constexpr int kFloatStripColumns = kStripColumns / 2;

// A `c` comes in through them too, and needs more.
constexpr int strips_per_warp(const TileShape& tile, bool adds = false) {
  return adds ? std::min(ceil_div(tile.n, kFloatStripColumns), 4) : tile.n > kStripColumns ? 2 : 1;
}

// A K split's inbox has room for what all the blocks hold of its share of the groups of 8 tokens.
constexpr int inbox_bytes(const TileShape& tile, int k_splits) {
  return k_splits > 1 ? round_up(tile.m / 8, k_splits) * 8 * tile.n * 4 : 0;
}

// Byte offsets. The stages' operands start at 0.
struct SharedLayout {
  static constexpr int kBarrierPairBytes = 16;

  int stages = 0;
  int results = 0;   // strips, or a K split's inbox
  int scales = 0;    // block scales, by stage
  int vectors = 0;   // the scales that the persistent kernel's epilogue applies, or MXFP8's on their way in
  int barriers = 0;  // a `full` and an `empty` barrier for each stage
  int inbox_barrier = 0;
  int c_barriers = 0;  // one for each strip
  int scrap = 0;       // where the words of head.cuh land, which nobody reads
  int scrap_per_warp = 0;
  int bytes = 0;
};

// A block that has only `one_tile` is done with its stages when it has strips, so these take their place.
// The inbox of a mixed product does too, since its stages are large. Strips for a `c` are filled sooner.
constexpr SharedLayout shared_layout(const TileShape& tile, Promotion promotion, int stages, bool one_tile,
                                     int k_splits, bool adds) {
  const int strips = tile.swapped() ? 0 : tile.m / kStripRows * strips_per_warp(tile, adds);
  const Stage stage{tile, promotion};
  const int operand_bytes = stages * stage.operand_bytes();
  const int result_bytes = tile.swapped() ? inbox_bytes(tile, k_splits) : strips * kStripBytes;
  const int vector_floats = stage.mx()                         ? Stage::kMxWordsAhead * (tile.m + tile.n)
                            : tile.swapped() || stage.scaled() ? 0
                                                               : tile.warpgroups() * tile.n;
  const bool reuses_stages = (one_tile && !tile.swapped() && !adds) || promotion == Promotion::mixed;
  SharedLayout layout{.stages = stages, .results = reuses_stages ? 0 : operand_bytes};
  layout.scales = std::max(operand_bytes, layout.results + result_bytes);
  layout.vectors = layout.scales + stages * stage.scale_copies() * stage.scale_bytes();
  layout.barriers = layout.vectors + vector_floats * 4;
  layout.inbox_barrier = layout.barriers + stage.max_stages() * SharedLayout::kBarrierPairBytes;
  layout.c_barriers = layout.inbox_barrier + 8;
  layout.bytes = layout.c_barriers + (adds ? strips * 8 : 0);
  // A warp's own strips have no use yet, and the widest tiles leave no other room.
  const bool has_strips = !tile.swapped() && !one_tile;
  layout.scrap = has_strips ? layout.results : layout.bytes;
  layout.scrap_per_warp = has_strips ? strips_per_warp(tile, adds) * kStripBytes
                                     : ceil_div(2 * tile.n, tile.math_threads()) * 32 * 4;
  if (!has_strips) layout.bytes += tile.math_threads() / 32 * layout.scrap_per_warp;
  return layout;
}

}  // namespace fp8bench
