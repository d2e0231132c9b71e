// The copy engine's first load waits for the barriers and a tensor map, and memory would idle meanwhile. So
// before all else, the math warps ask L2 for the head of each of the block's rows of w.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/global_memory.cuh"

namespace fp8bench::hopper {

// Two threads share a row. The words that they copy are never read. Streamed weights are evict-first here
// too, or they would outlast the others in L2, and a cold benchmark would find them there.
template <class Config>
__device__ void ask_for_head(const Head& head, uint32_t shared) {
  constexpr uint32_t kRowsAtOnce = Config::kMathThreads / 2;
  const uint32_t thread = threadIdx.x;
  // ptxas 13.0 makes an illegal instruction of this copy if part of the address is uniform. A shuffle hides
  // that.
  const uint32_t word =
      __shfl_sync(~0U, shared + head.scrap + thread / 32 * head.scrap_per_warp + thread % 32 * 4, thread);
  const uint32_t first_row = head.blocks_per_column.divide(static_cast<int>(blockIdx.x)) * Config::kTileN;
  const uint32_t k_block = Config::kSwapped ? cluster_rank() * head.k_eighths / 8 : 0;
  const uint32_t offset = thread % 2 * kHeadUnitBytes;
  const std::uint64_t policy = ptx::l2_policy(head.evict_first);
#pragma unroll
  for (uint32_t turn = 0; turn < Config::kTileN; turn += kRowsAtOnce) {
    const uint32_t row = turn + thread / 2;
    ptx::touch_256_async_if(
        thread < Config::kMathThreads && row < Config::kTileN && first_row + row < head.rows &&
            offset < head.bytes,
        word + turn / kRowsAtOnce * 32 * 4,
        head.w + (Config::batch() * head.rows + first_row + row) * head.stride + (k_block * kTileK + offset),
        policy);
  }
  ptx::commit_copies();
}

}  // namespace fp8bench::hopper
