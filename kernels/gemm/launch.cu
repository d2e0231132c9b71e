#include "kernels/gemm/hopper/launcher.hpp"
#include "kernels/gemm/portable/portable.hpp"
#include "kernels/grouped/hopper/arguments.cuh"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

void require_offer(const std::string& variant, const std::string& refusal) {
  if (!refusal.empty()) throw not_offered(variant, refusal);
}

}  // namespace

Launch gemm_launch(const GemmVariant& variant, const Product& problem, const GemmBuffers& buffers,
                   const LaunchOptions& options) {
  require_offer(variant.name, gemm_refusal(variant, problem, options.device));
  if (variant.kernel == GemmKernel::portable) return portable_gemm_launch(problem, buffers, options);
  return hopper::launch(variant, schedule_for(variant, problem, options.device), problem, buffers, options);
}

Launch grouped_launch(const GroupedVariant& variant, const GroupedProblem& problem,
                      const GroupedBuffers& buffers, const LaunchOptions& options) {
  require_offer(variant.name, grouped_refusal(variant, problem, options.device));
  if (!variant.arithmetic.wgmma) return portable_grouped_launch(problem, buffers, options);
  return hopper::grouped::launch(variant, problem, buffers, options);
}

Launch gated_launch(const GatedProblem& problem, const GroupedBuffers& product, const FusedBuffers& swiglu,
                    const LaunchOptions& options) {
  const Offer<GroupedVariant> offer = gated_offer(problem, options.device);
  require_offer(offer.variant.name, offer.refusal);
  return hopper::grouped::launch(offer.variant, problem.product, product, options, {problem.swiglu, swiglu});
}

}  // namespace fp8bench
