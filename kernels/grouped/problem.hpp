// A grouped GEMM: out = x * w[e]^T, for the rows of each expert e.
#pragma once

#include "kernels/problems.hpp"

namespace fp8bench {

inline constexpr int kMaxExperts = 1024;
inline constexpr int kExpertAlignment = 128;

// Where an expert's rows lie in x and out, and which int32 values say so.
enum class ExpertLayout : std::uint8_t {
  packed,   // one expert after the other; [E], each expert's end
  aligned,  // each expert in one run, from a multiple of kExpertAlignment; [M], each row's expert, or -1
  masked,   // each expert at the start of its M / E rows; [E], each expert's count
};

// It holds no counts, so one launch serves any routing.
struct GroupedProblem {
  // M counts all rows of x, padding too. N is one expert's, and the experts' w and w's scales lie one below
  // the other. A tensor scale is one for all of x, and one for each expert's w. There is no bias.
  GemmProblem gemm;
  int experts = 1;
  ExpertLayout layout = ExpertLayout::packed;
  double mean_rows = 0;  // that an expert is expected to get; only speed depends on it

  [[nodiscard]] constexpr int64_t capacity() const { return gemm.m / experts; }
  // The distance between two experts' scales.
  [[nodiscard]] constexpr int64_t w_scales_per_expert() const {
    if (gemm.block_scaled()) return ceil_div(gemm.n, kBlockSize) * gemm.w_scale_strides().row;
    return gemm.w_granularity == Granularity::row ? gemm.n : 1;
  }
};

// Padding rows of x may hold anything, and those of out are left as they are. Counts that break the layout's
// rules give wrong results, but no access outside the buffers.
struct GroupedBuffers {
  GemmBuffers gemm;
  const std::int32_t* counts = nullptr;  // at a multiple of 16 bytes
  void* workspace = nullptr;             // the variant's workspace_bytes, zeroed once before the first launch
};

}  // namespace fp8bench
