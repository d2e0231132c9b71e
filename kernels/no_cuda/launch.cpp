// Without the CUDA Toolkit, kernels can be planned but not launched.
#include "kernels/cast/catalog.hpp"
#include "kernels/fused/catalog.hpp"
#include "kernels/gemm/mx/fold.hpp"
#include "kernels/grouped/catalog.hpp"
#include "kernels/moe/catalog.hpp"
#include "kernels/routing/catalog.hpp"

namespace fp8bench {

Launch gemm_launch(const GemmVariant& /*variant*/, const Product& /*problem*/, const GemmBuffers& /*buffers*/,
                   const LaunchOptions& /*options*/, void* /*workspace*/) {
  throw CudaError("this build has no GPU support");
}

Launch cast_launch(const CastProblem& /*problem*/, const CastBuffers& /*buffers*/,
                   const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch fold_launch(const Operand& /*mx*/, const FoldBuffers& /*buffers*/, bool /*bridges*/,
                   const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch grouped_launch(const GroupedVariant& /*variant*/, const GroupedProblem& /*problem*/,
                      const GroupedBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch gated_launch(const GatedProblem& /*problem*/, const GroupedBuffers& /*product*/,
                    const FusedBuffers& /*swiglu*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch moe_launch(const MoeProblem& /*problem*/, const MoeBuffers& /*buffers*/,
                  const LaunchOptions& /*options*/) {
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

Launch dispatch_launch(const DispatchProblem& /*problem*/, const DispatchBuffers& /*buffers*/,
                       const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch combine_launch(const CombineProblem& /*problem*/, const CombineBuffers& /*buffers*/,
                      const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

Launch pick_launch(const PickedFloats& /*floats*/, const LaunchOptions& /*options*/) {
  throw CudaError("this build has no GPU support");
}

}  // namespace fp8bench
