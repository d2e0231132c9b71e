// The second question that a kernel answers: give me a closure that only enqueues the work.
#pragma once

#include <functional>
#include <stdexcept>

#include "kernels/catalog.hpp"

struct CUstream_st;

namespace fp8bench {

// Enqueues work on a stream. It neither allocates nor waits, so a CUDA graph can capture it.
using Launch = std::function<void(CUstream_st*)>;

// A failed call into the CUDA runtime or a CUDA library.
class CudaError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct LaunchOptions {
  DeviceLimits device;
  // Lets the kernel start before the previous one in the stream ends (sm_90 and later). Until that one has
  // ended it reads only a GEMM's w and w_scales, so the previous kernel must not be the one that writes
  // those. Any earlier one may, since none of our kernels lets the next start before the previous has ended.
  // A launch that has nothing to write enqueues no kernel, and so does not come between two others.
  bool dependent_launch = true;
};

// A launch's later kernels overlap its own first one, whatever that may do with the previous launch.
constexpr LaunchOptions within_launch(LaunchOptions options) {
  options.dependent_launch = true;
  return options;
}

// Each throws std::invalid_argument unless the catalog offers `variant` for `problem` on `options.device`.
// The persistent and the portable GEMM honour `buffers.probe`. A workspace is zeroed once before the first
// launch. A variant that folds takes w and its scales as fold_launch() has written them.
Launch gemm_launch(const GemmVariant& variant, const Product& problem, const GemmBuffers& buffers,
                   const LaunchOptions& options, void* workspace = nullptr);
Launch quantize_launch(const QuantizeVariant& variant, const QuantizeProblem& problem,
                       const QuantizeBuffers& buffers, const LaunchOptions& options);
Launch dequantize_launch(const QuantizeVariant& variant, const QuantizeProblem& problem,
                         const QuantizeBuffers& buffers, const LaunchOptions& options);

}  // namespace fp8bench
