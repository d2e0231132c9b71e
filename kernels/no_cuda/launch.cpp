// Without the CUDA Toolkit, kernels can be planned but not launched.
#include "kernels/fused/catalog.hpp"
#include "kernels/grouped/catalog.hpp"

namespace fp8bench {

Launch gemm_launch(const GemmVariant& /*variant*/, const GemmProblem& /*problem*/,
                   const GemmBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch grouped_launch(const GroupedVariant& /*variant*/, const GroupedProblem& /*problem*/,
                      const GroupedBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch fused_launch(const QuantizeVariant& /*variant*/, const FusedProblem& /*problem*/,
                    const FusedBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch quantize_launch(const QuantizeVariant& /*variant*/, const QuantizeProblem& /*problem*/,
                       const QuantizeBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch dequantize_launch(const QuantizeVariant& /*variant*/, const QuantizeProblem& /*problem*/,
                         const QuantizeBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

}  // namespace fp8bench
