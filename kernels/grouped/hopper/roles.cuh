// What the tall and the wide kernel have in common: how a block starts, and a math warpgroup's idle tiles.
#pragma once

#include "kernels/grouped/hopper/dealer.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::hopper::grouped {

// All threads call this. Afterwards a cluster's first block has the experts' spans.
template <class Block>
__device__ void start_block(const Arguments& arguments, const Seat& seat, const Ring<Block>& ring,
                            const Queue& queue, Span* spans) {
  if (seat.warp == Block::kThreads / 32 - 1 && seat.lane <= kXBoxes)
    ptx::prefetch_map(seat.lane == kXBoxes ? arguments.gemm.w_maps.whole : arguments.x_maps[seat.lane]);
  queue.set_up(static_cast<int>(threadIdx.x) - Block::kMathThreads);
  if (seat.warp < 2 && ptx::elect_one()) ring.set_up(seat.warp == 0, arguments.cluster);
  wait_for_set_up(arguments.cluster);
  if (!arguments.reads_w_early) quantizer::take_turn_in_stream();
  if (cluster_rank() == 0) find_spans<Block::kThreads>(arguments, spans);
  __syncthreads();
}

// For a warpgroup that the tile does not need.
template <class Block>
__device__ void pass_over(const Arguments& arguments, Ring<Block>& ring) {
  const Release release(ring.empty(0), arguments.cluster);
#pragma unroll 1
  for (int k_block = 0; k_block < arguments.gemm.k_blocks; ++k_block) {
    ring.wait_until_full();
    release(ring.stage());
    ring.advance();
  }
}

// The K block at which a loader asks for the next tile, early enough to hide the time that dealing takes.
__device__ inline int asking_block(const Gemm& gemm) {
  constexpr int kLead = 4;
  return cluster_rank() == 0 ? max(gemm.k_blocks - kLead, 0) : -1;
}

}  // namespace fp8bench::hopper::grouped
