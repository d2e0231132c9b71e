// Where K is split, a unit's last job adds up the runs, in their own order.
#pragma once

#include "kernels/moe/products.cuh"

namespace fp8bench::moe {

// A thread takes two columns of a row, and has all their runs in flight at once. A unit that is split has two
// tiles at most. The first product's results also go to `copy`, in shared memory, where the tiles lie side by
// side.
template <class Kind, int kProduct, int kRuns>
__device__ void add_runs_of(const Arguments& arguments, const Tile& tile, uint32_t* copy) {
  constexpr int kTileThreads = kBoxColumns / 2;
  const Gemm& gemm = arguments.gemms[kProduct];
  const Cut& cut = arguments.plan.cuts[kProduct];
  const int thread = static_cast<int>(threadIdx.x), team = thread / kTileThreads, shift = cut.tiles - 1;
  const int column = tile.n + (team & shift) * cut.tile_step + thread % kTileThreads * 2;
  if (column >= gemm.n) return;
  float2 w_scales{1, 1}, biases{-0.0F, -0.0F};
  if constexpr (!Kind::kScaled) {
    const float* scales =
        gemm.buffers.w_scales + hopper::grouped::first_w_scale<false>(gemm, {tile.expert, 0, 0, column});
    w_scales = {__ldg(scales), __ldg(scales + gemm.scales.w_per_row)};
  }
  if (const auto* bias = static_cast<const uint32_t*>(gemm.buffers.bias))
    biases = unpack_pair(Kind::kWide, __ldg(bias + (int64_t{tile.expert} * gemm.n + column) / 2));
#pragma unroll 1
  for (int row = team >> shift; row < tile.rows; row += kMathThreads / kTileThreads >> shift) {
    uint32_t* mail = runs_of<kProduct>(arguments, tile.m + row) + column;
    Letters<kRuns, 2> runs;
    runs.take([&](int split) { return mail + min(split, cut.splits - 1) * gemm.n; });
    float2 total{-0.0F, -0.0F};
#pragma unroll
    for (int split = 0; split < kRuns; ++split) {
      if (split < cut.splits)
        total = {total.x + __uint_as_float(runs[split].word[0]),
                 total.y + __uint_as_float(runs[split].word[1])};
    }
    const float x_scale = Kind::kScaled ? 1 : shared_x_scales()[row];
    const uint32_t pair = pack_pair(Kind::kWide, fmaf(total.x, x_scale * w_scales.x, biases.x),
                                    fmaf(total.y, x_scale * w_scales.y, biases.y));
    if constexpr (kProduct == 0)
      copy[row * kBoxColumns + (team & shift) * kTileThreads + thread % kTileThreads] = pair;
    store_results<kProduct, 1>(arguments, tile.m + row, column, {pair});
  }
}

// Returns whether the job completes its unit.
template <class Kind, int kProduct>
__device__ bool add_runs(const Arguments& arguments, const Job& job, const Tile& tile, uint32_t* copy) {
  const int splits = arguments.plan.cuts[kProduct].splits;
  if (job.split < splits - 1) return false;
  if (splits == 1) return true;
  if constexpr (kProduct == 0) sync_math();  // `copy` is where x was
  if (splits <= 3) {
    add_runs_of<Kind, kProduct, 3>(arguments, tile, copy);
  } else if (splits <= 8) {
    add_runs_of<Kind, kProduct, 8>(arguments, tile, copy);
  } else {
    add_runs_of<Kind, kProduct, kMostSplits>(arguments, tile, copy);
  }
  __syncwarp();
  return true;
}

}  // namespace fp8bench::moe
