// The GEMM that runs any problem on any GPU with FP8 tensor cores. It never splits K.
#pragma once

#include "kernels/grouped/problem.hpp"
#include "kernels/launch.hpp"

namespace fp8bench {

inline constexpr int kPortableTileM = 128;
inline constexpr int kPortableTileN = 128;

Launch portable_gemm_launch(const Product& problem, const GemmBuffers& buffers, const LaunchOptions& options);

// Rows of tiles that are enough for any counts. See expert_rows.cuh.
constexpr int64_t portable_tiles_down(const GroupedProblem& problem) {
  switch (problem.layout) {
    case ExpertLayout::packed: return problem.rows() / kPortableTileM + problem.experts();
    case ExpertLayout::masked: return ceil_div(problem.gemm.m(), kPortableTileM) * problem.experts();
    default: return ceil_div(problem.rows(), kPortableTileM);
  }
}

Launch portable_grouped_launch(const GroupedProblem& problem, const GroupedBuffers& buffers,
                               const LaunchOptions& options);

}  // namespace fp8bench
