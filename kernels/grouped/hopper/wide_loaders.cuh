// The warps that fill the wide tile's ring.
//
// The copy engine cannot gather rows, so a warpgroup copies those of x. Such copies need a fence before the
// tensor core reads them, and a thread that made one would have to wait for its copies first. They therefore
// arrive at a third barrier, where a relay waits for them, fences, and arrives at the stage's own.
#pragma once

#include "kernels/grouped/hopper/loaders.cuh"
#include "kernels/grouped/hopper/roles.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace fp8bench::hopper::grouped {

// A wide tile as the queue has it.
struct WideEntry {
  int expert_and_sharing;
  int m;
  int rows;
  int n;

  [[nodiscard]] __device__ Tile tile() const { return {expert_and_sharing / 2, m, rows, n}; }
  // Whether the other block of the pair has the same boxes of w. Each then fetches one for both.
  [[nodiscard]] __device__ bool shares_w() const { return expert_and_sharing % 2 != 0; }
  [[nodiscard]] __device__ Tile box(const Arguments& arguments, int index) const {
    return {expert_and_sharing / 2, m, rows, n + arguments.boxes[index]};
  }
};

template <class Block>
__device__ uint32_t copied_barrier(const Ring<Block>& ring, int stage) {
  return ring.shared() + Block::kCopiedOffset + stage * 8;
}

// One thread, for all that the copy engine can fetch.
template <class Block>
__device__ void load_wide_w(const Arguments& arguments, Ring<Block> ring, Queue queue) {
  const Gemm& gemm = arguments.gemm;
  const int asking = asking_block(gemm);
  for (auto entry = queue.pop<WideEntry>(); entry.rows > 0; entry = queue.pop<WideEntry>()) {
    const WBox boxes[] = {{gemm, entry.box(arguments, 0)}, {gemm, entry.box(arguments, 1)}};
    const ScaleRun x_scales = x_scale_run<Block::kScaled>(gemm, entry.tile());
    const int x_box = x_box_for(ceil_div(entry.rows, 2)),
              x_rows = arguments.row_tokens == nullptr ? x_box_rows(x_box) : 0;
    const auto w_scales = [&](int index) {
      return Block::kScaled || boxes[index].rows <= 0 ? ScaleRun{}
                                                      : w_scale_run<false>(gemm, entry.box(arguments, index));
    };
    fill_stages(ring, gemm.k_blocks, (2 * x_rows + boxes[0].rows + max(boxes[1].rows, 0)) * kTileK,
                x_scales.bytes + w_scales(0).bytes + w_scales(1).bytes,
                [&](int k_block, uint32_t barrier, bool with_scales) {
#pragma unroll
                  for (int index = 0; index < 2; ++index) {
                    const WBox& box = boxes[index];
                    if (box.rows <= 0) continue;
                    const uint32_t to = ring.operands() + Block::kWOffset + index * kBoxColumns * kTileK;
                    if (!entry.shares_w()) {
                      ptx::load_box(box.map, k_block * kTileK, box.first_row, to, barrier);
                    } else if (index == cluster_rank()) {
                      ptx::multicast_box(box.map, k_block * kTileK, box.first_row, to, barrier, 0b11);
                    }
                    if (!Block::kScaled && with_scales)
                      ptx::load_bytes(w_scales(index).from, w_scales(index).bytes,
                                      ring.scales() + Block::kWScaleOffset + index * kBoxColumns * 4,
                                      barrier);
                  }
#pragma unroll
                  for (int part = 0; part < 2 && x_rows > 0; ++part)
                    ptx::load_box(arguments.x_maps[x_box], k_block * kTileK, entry.m + part * x_rows,
                                  ring.operands() + part * x_rows * kTileK, barrier);
                  if (with_scales)
                    ptx::load_bytes(x_scales.from + k_block * gemm.scales.x_per_k_block, x_scales.bytes,
                                    ring.scales(), barrier);
                  if (k_block == asking) queue.ask();
                });
  }
  if (arguments.cluster > 1) ring.drain();
}

// A warpgroup. Eight threads share a row, and swizzle it as `wgmma` expects. A tile's rows are rounded up to
// a multiple of 32 with copies of its last.
template <class Block>
__device__ void copy_wide_x(const Arguments& arguments, Ring<Block> ring, Queue queue) {
  constexpr int kRowsAtOnce = kWarpgroupThreads / 8, kTurns = Block::kTileM / kRowsAtOnce;
  const Gemm& gemm = arguments.gemm;
  const int thread = static_cast<int>(threadIdx.x % kWarpgroupThreads), piece = thread % 8;
  const uint32_t place = thread / 8 * kTileK + (piece ^ thread / 8 % 8) * 16;
  for (auto entry = queue.pop<WideEntry>(); entry.rows > 0; entry = queue.pop<WideEntry>()) {
    unsigned sources[kTurns];
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const int row = entry.m + min(turn * kRowsAtOnce + thread / 8, entry.rows - 1);
      sources[turn] = arguments.row_tokens == nullptr ? 0 : __ldcg(arguments.row_tokens + row);
    }
    const int rows = arguments.row_tokens == nullptr ? 0 : entry.rows;
    // The two boxes' block scales lie differently in their 16 bytes, so two threads put each in its place.
    const Tile box = entry.box(arguments, thread % 2);
    const bool has_scale = Block::kScaled && thread < 2 && box.n < gemm.n;
    const float* w_scales = gemm.buffers.w_scales + first_w_scale<true>(gemm, box);
#pragma unroll 1
    for (int k_block = 0; k_block < gemm.k_blocks; ++k_block) {
      // The copy engine reads zeros for w past K, but a stale NaN in x would survive those.
      const int column = k_block * kTileK + piece * 16, bytes = column < gemm.k ? 16 : 0;
      const std::uint8_t* from = gemm.buffers.x + (bytes > 0 ? column : 0);
      ring.wait_until_empty();
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn) {
        if (turn % 2 == 0 && turn * kRowsAtOnce >= rows) break;
        ptx::copy_16_or_zeros(ring.operands() + place + turn * kRowsAtOnce * kTileK,
                              from + std::uint64_t{sources[turn]} * static_cast<unsigned>(gemm.x_stride),
                              bytes);
      }
      const int scale_place = thread * Stage::kWScaleColumns + k_block % Stage::kWScaleColumns;
      ptx::copy_4_async_if(has_scale, ring.scales() + Block::kWScaleOffset + scale_place * 4,
                           w_scales + k_block);
      ptx::arrive_after_copies(copied_barrier(ring, ring.stage()));
      ring.advance();
    }
  }
  ptx::commit_copies();
  ptx::wait_for_copies<0>();
}

// One thread.
template <class Block>
__device__ void relay_wide_x(const Arguments& arguments, Ring<Block> ring, Queue queue) {
  uint32_t count = 0;
  for (auto entry = queue.pop<WideEntry>(); entry.rows > 0; entry = queue.pop<WideEntry>()) {
#pragma unroll 1
    for (int k_block = 0; k_block < arguments.gemm.k_blocks; ++k_block, ++count) {
      const int stage = static_cast<int>(count % Block::kMaxStages);
      ptx::barrier_wait(copied_barrier(ring, stage), count / Block::kMaxStages % 2);
      ptx::publish_to_copy_engine();
      ptx::barrier_arrive_if(true, ring.full(stage));
    }
  }
}

}  // namespace fp8bench::hopper::grouped
