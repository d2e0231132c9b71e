// Adds the runs of a K split. Each block leaves its sums in the workspace, and the last one of a tile to do
// so adds them all in order. No block waits for another.
#pragma once

#include "kernels/gemm/portable/layout.cuh"
#include "kernels/ptx/between_blocks.cuh"

namespace fp8bench::portable {

// Returns whether this block was the last. Its shared sums are then the totals.
template <class Shape>
__device__ bool add_runs(const Arguments& arguments, int rows, Shared<Shape>& shared) {
  constexpr int kRowFours = Shape::kN / 4, kFours = Shape::kM * kRowFours, kTurns = kFours / Shape::kThreads;
  const auto for_own = [&](auto visit) {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const int four = turn * Shape::kThreads + static_cast<int>(threadIdx.x), row = four / kRowFours;
      if (row < rows) visit(turn, four, reinterpret_cast<float4&>(shared.sums[row][four % kRowFours * 4]));
    }
  };
  float4* runs = arguments.runs + int64_t{blockIdx.x} * gridDim.y * kFours;
  for_own([&](int /*turn*/, int four, float4& sums) { __stcg(runs + blockIdx.y * kFours + four, sums); });
  __syncthreads();
  const bool is_last = threadIdx.x == 0 && ptx::arrives_last(arguments.arrivals + blockIdx.x, gridDim.y);
  if (__syncthreads_or(is_last) == 0) return false;

  float4 totals[kTurns] = {};
#pragma unroll 4
  for (unsigned run = 0; run < gridDim.y; ++run) {
    for_own([&](int turn, int four, float4& /*sums*/) {
      const float4 part = __ldcg(runs + run * kFours + four), before = totals[turn];
      totals[turn] = {before.x + part.x, before.y + part.y, before.z + part.z, before.w + part.w};
    });
  }
  for_own([&](int turn, int /*four*/, float4& sums) { sums = totals[turn]; });
  __syncthreads();
  return true;
}

}  // namespace fp8bench::portable
