#include "kernels/gemm/hopper/launcher.hpp"
#include "kernels/gemm/portable/portable.hpp"

namespace fp8bench {

Launch gemm_launch(const GemmVariant& variant, const GemmProblem& problem, const GemmBuffers& buffers,
                   const LaunchOptions& options) {
  if (const std::string refusal = gemm_refusal(variant, problem, options.device); !refusal.empty()) {
    throw std::invalid_argument("the variant '" + variant.name +
                                "' is not offered for this problem: " + refusal);
  }
  if (variant.kernel == GemmKernel::portable) return portable_gemm_launch(problem, buffers, options);
  return hopper::launch(variant, schedule_for(variant, problem, options.device, options.dependent_launch),
                        problem, buffers, options);
}

}  // namespace fp8bench
