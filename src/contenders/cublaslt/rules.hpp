// What cuBLASLt can run, and how a problem is restated for it. Nothing here needs a GPU.
#pragma once

#include <string>

#include "kernels/problems.hpp"

namespace fp8bench {

// cuBLASLt takes row scales only on both operands, so a tensor scale beside them is repeated for every row.
constexpr bool mixes_scales(const GemmProblem& problem) {
  return !problem.block_scaled() && problem.x_granularity != problem.w_granularity;
}

// The problem with mixed scales as row scales, and with M padded to a multiple of 4 under block scales.
GemmProblem restate_for_cublaslt(GemmProblem problem);

// The documented limit of the FP8 GEMM that `problem` breaks, or "". The library itself gives no reason.
std::string cublaslt_refusal(const GemmProblem& problem);

}  // namespace fp8bench
