// Why whole families of variants cannot run a problem. Each function returns an empty text where they can.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "kernels/catalog.hpp"

namespace fp8bench {

// The most blocks that CUDA launches along x.
inline constexpr int64_t kMaxGridBlocks = INT32_MAX;

std::string_view gemm_problem_refusal(const Product& problem, const DeviceLimits& device);
// For a GEMM that reads its operands through Hopper's copy engine, and for one with a block for each tile.
std::string_view wgmma_refusal(const Product& problem, int64_t tiles, int e5m2_operands,
                               const DeviceLimits& device);
std::string_view grid_refusal(int64_t tiles);
std::string_view quantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device);
std::string_view dequantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device);

// What launching a refused variant throws.
std::invalid_argument not_offered(std::string_view variant, std::string_view refusal);

// For kernels that read FP8 operands 16 bytes at a time.
constexpr std::string_view vectors_refusal(const Product& problem) {
  const bool in_vectors = problem.x.aligned && problem.w.aligned &&
                          (problem.k() | problem.x.strides.row | problem.w.strides.row) % 16 == 0;
  return in_vectors ? "" : "it needs rows that start and end at multiples of 16 bytes";
}

}  // namespace fp8bench
