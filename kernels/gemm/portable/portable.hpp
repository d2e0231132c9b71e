// The GEMM that runs any problem on any GPU with FP8 tensor cores. It never splits K.
#pragma once

#include "kernels/launch.hpp"

namespace fp8bench {

inline constexpr int kPortableTileM = 128;
inline constexpr int kPortableTileN = 128;

Launch portable_gemm_launch(const GemmProblem& problem, const GemmBuffers& buffers,
                            const LaunchOptions& options);

}  // namespace fp8bench
