// What cuBLASLt can run, and how a problem is restated for it. Nothing here needs a GPU.
#pragma once

#include <string>

#include "bench/contenders/cublaslt/config.hpp"
#include "kernels/problems.hpp"

namespace fp8bench {

// cuBLASLt takes row scales only on both operands, so a tensor scale beside them is repeated for every row.
constexpr bool mixes_scales(const Product& problem) {
  return !problem.block_scaled() && problem.x.scaling != problem.w.scaling;
}

// The problem with mixed scales as row scales, and with M padded to a multiple of 4 under block scales,
// unless another batch follows its rows.
Product restate_for_cublaslt(Product problem);

// One batch of the problem with another M, and with its scales laid as for a dense GEMM.
Product with_rows(Product problem, int64_t rows);

// The documented limit of the FP8 GEMM that `problem` breaks, or "". The library itself gives no reason.
std::string cublaslt_refusal(const Product& problem, bool grouped = false);

// Whether the search must leave out a configuration that the library would accept.
bool may_hang(const Product& problem, const CublasLtConfig& config);

// With the only MXFP8 scales that cuBLASLt takes. Block scales that are powers of two can be repeated to
// those.
Product as_tiled_mx(Product problem);

// What a user should know of this release on this GPU, if anything.
std::string cublaslt_warning(int sm, const std::string& version);

}  // namespace fp8bench
