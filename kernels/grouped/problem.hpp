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
  // w has a batch for each expert. x and out have one for each where they are masked, and are otherwise one
  // matrix of all rows, padding too. A tensor scale of x serves all of its batches. A bias is [E, N].
  Product gemm;
  ExpertLayout layout = ExpertLayout::packed;
  double mean_rows = 0;  // that an expert is expected to get; only speed depends on it
  // It reads the counts and w while the previous kernel still runs, as a dense GEMM does w.
  bool reads_w_early = false;
  bool has_counts = true;  // without them, the layout is `masked` and every row is real
  // The values of x have a row for each token, and `row_tokens` says whose each row is. Its scales are the
  // rows' own.
  bool gathers = false;

  [[nodiscard]] constexpr int experts() const { return static_cast<int>(gemm.w.batches); }
  [[nodiscard]] constexpr int64_t rows() const { return gemm.x.batches * gemm.x.rows; }
};

// A product of whole matrices, as the grouped kernels take it.
constexpr GroupedProblem without_counts(const Product& product) {
  return {product, ExpertLayout::masked, static_cast<double>(product.m()), true, false};
}

// Padding rows of x may hold anything, and those of out are left as they are. Counts that break the layout's
// rules give wrong results, but no access outside the buffers. Scales are read in whole 16 bytes.
struct GroupedBuffers {
  GemmBuffers gemm;
  const std::int32_t* counts = nullptr;  // at a multiple of 16 bytes
  void* workspace = nullptr;             // the variant's workspace_bytes, zeroed once before the first launch
  const std::int32_t* row_tokens = nullptr;
};

}  // namespace fp8bench
