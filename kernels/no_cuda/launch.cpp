// Without the CUDA Toolkit, kernels can be planned but not launched.
#include "kernels/cast/catalog.hpp"
#include "kernels/copy.hpp"
#include "kernels/device.hpp"
#include "kernels/fused/catalog.hpp"
#include "kernels/gemm/mx/fold.hpp"
#include "kernels/grouped/catalog.hpp"
#include "kernels/moe/catalog.hpp"
#include "kernels/routing/catalog.hpp"

namespace fp8bench {
namespace {

[[noreturn]] void refuse_without_cuda() { throw CudaError("this build has no GPU support"); }

}  // namespace

Launch gemm_launch(const GemmVariant& /*variant*/, const Product& /*problem*/, const GemmBuffers& /*buffers*/,
                   const LaunchOptions& /*options*/, void* /*workspace*/) {
  refuse_without_cuda();
}

Launch cast_launch(const CastProblem& /*problem*/, const CastBuffers& /*buffers*/,
                   const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch fold_launch(const Operand& /*mx*/, const FoldBuffers& /*buffers*/, bool /*bridges*/,
                   const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch grouped_launch(const GroupedVariant& /*variant*/, const GroupedProblem& /*problem*/,
                      const GroupedBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch gated_launch(const GatedProblem& /*problem*/, const GroupedBuffers& /*product*/,
                    const FusedBuffers& /*swiglu*/, const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch moe_launch(const MoeProblem& /*problem*/, const MoeBuffers& /*buffers*/,
                  const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch fused_launch(const QuantizeVariant& /*variant*/, const FusedProblem& /*problem*/,
                    const FusedBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch quantize_launch(const QuantizeVariant& /*variant*/, const QuantizeProblem& /*problem*/,
                       const QuantizeBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch dequantize_launch(const QuantizeVariant& /*variant*/, const QuantizeProblem& /*problem*/,
                         const QuantizeBuffers& /*buffers*/, const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch dispatch_launch(const DispatchProblem& /*problem*/, const DispatchBuffers& /*buffers*/,
                       const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch combine_launch(const CombineProblem& /*problem*/, const CombineBuffers& /*buffers*/,
                      const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch pick_launch(const PickedFloats& /*floats*/, const LaunchOptions& /*options*/) {
  refuse_without_cuda();
}

Launch copy_launch(CopyProblem /*problem*/, const void* /*from*/, void* /*to*/) { refuse_without_cuda(); }
Launch clear_launch(void* /*memory*/, std::size_t /*bytes*/) { refuse_without_cuda(); }
DeviceLimits device_limits(int /*gpu*/) { refuse_without_cuda(); }
int enter_current_gpu() { refuse_without_cuda(); }
void rehearse(const Launch& /*launch*/) { refuse_without_cuda(); }

}  // namespace fp8bench
