// How a single thread fills a ring's stages with an operand, as in gemm/hopper/loader.cuh.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/grouped/hopper/gemm.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::hopper::grouped {

// Calls `copy(k_block, barrier, with_scales)` on each of a tile's stages, which must bring those
// bytes. Block scales come with every stage, and others with the last.
template <class Block, class Copy>
__device__ void fill_stages(Ring<Block>& ring, int k_blocks, int bytes, int scale_bytes, Copy copy) {
#pragma unroll 1
  for (int k_block = 0; k_block < k_blocks; ++k_block) {
    const uint32_t full = ring.full(ring.stage());
    const bool with_scales = Block::kScaled || k_block == k_blocks - 1;
    ring.wait_until_empty();
    ptx::barrier_expect_bytes(full, bytes + (with_scales ? scale_bytes : 0));
    copy(k_block, full, with_scales);
    ring.advance();
  }
}

// For a tile that is one box of w.
template <class Block>
__device__ void load_w(const Gemm& gemm, Ring<Block>& ring, const Tile& tile) {
  const WBox box(gemm, tile);
  if (box.rows <= 0)
    return fill_stages(ring, gemm.k_blocks, 0, 0,
                       [](int /*k_block*/, uint32_t /*barrier*/, bool /*with_scales*/) {});
  const int skew = skew_of(first_w_scale<Block::kScaled>(gemm, tile));
  const ScaleRun scales = w_scale_run<Block::kScaled>(gemm, tile);
  fill_stages(
      ring, gemm.k_blocks, box.rows * kTileK, scales.bytes,
      [&](int k_block, uint32_t barrier, bool with_scales) {
        // With an evict-first policy, these loads were up to 5% slower on an H100.
        ptx::load_box(box.map, k_block * kTileK, box.first_row, ring.operands() + Block::kWOffset, barrier);
        if (!with_scales) return;
        ptx::load_bytes(scales.from + (Block::kScaled ? (skew + k_block) & -Stage::kWScaleColumns : 0),
                        scales.bytes, ring.scales() + Block::kWScaleOffset, barrier);
      });
}

}  // namespace fp8bench::hopper::grouped
