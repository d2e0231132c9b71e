// Why no variant at all can run a problem. Each function returns an empty text where there is no such reason.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/catalog.hpp"

namespace fp8bench {

// The most blocks that CUDA launches along x.
inline constexpr int64_t kMaxGridBlocks = INT32_MAX;

std::string_view gemm_problem_refusal(const GemmProblem& problem, const DeviceLimits& device);
std::string_view quantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device);
std::string_view dequantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device);

}  // namespace fp8bench
