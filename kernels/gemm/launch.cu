#include <utility>

#include "kernels/gemm/hopper/launcher.hpp"
#include "kernels/gemm/mx/restated.hpp"
#include "kernels/gemm/portable/portable.hpp"
#include "kernels/gemm/realign.hpp"
#include "kernels/grouped/hopper/arguments.cuh"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

void require_offer(const std::string& variant, const std::string& refusal) {
  if (!refusal.empty()) throw not_offered(variant, refusal);
}

Launch in_turn(const Launch& first, const Launch& second) {
  return [=](cudaStream_t stream) {
    first(stream);
    second(stream);
  };
}

// Points `buffers` at the folded x.
Launch fold_x(const Operand& x, GemmBuffers& buffers, void* workspace, std::size_t first_byte,
              const LaunchOptions& options) {
  const FoldedPlaces places(x, first_byte);
  auto* base = static_cast<std::uint8_t*>(workspace);
  const FoldBuffers fold{buffers.x, buffers.x_scales, base + places.values,
                         reinterpret_cast<float*>(base + places.scales)};
  buffers.x = fold.folded_values;
  buffers.x_scales = fold.folded_scales;
  return fold_launch(x, fold, /*bridges=*/true, options);
}

// Points `buffers` at the widened x.
Launch widen_x(const Operand& x, GemmBuffers& buffers, void* workspace, const LaunchOptions& options) {
  const std::uint8_t* values = std::exchange(buffers.x, static_cast<std::uint8_t*>(workspace));
  return widen_for_mixing(x, values, buffers.x_scales, workspace, options);
}

// Points `buffers` at the widened operands. w comes first, so that the GEMM may read it while x is written.
Launch widen(const Product& problem, GemmBuffers& buffers, void* workspace, const LaunchOptions& options) {
  const auto one = [](const Operand& mx, const std::uint8_t*& values, const float* scales, std::uint8_t* to,
                      const LaunchOptions& own) {
    const QuantizeBuffers from{to, const_cast<std::uint8_t*>(std::exchange(values, to)),
                               const_cast<float*>(scales)};
    return dequantize_launch(dequantize_offers(widening(mx), own.device).front().variant, widening(mx), from,
                             own);
  };
  auto* base = static_cast<std::uint8_t*>(workspace);
  return in_turn(
      one(problem.w, buffers.w, buffers.w_scales, base, options),
      one(problem.x, buffers.x, buffers.x_scales, base + widened_bytes(problem.w), within_launch(options)));
}

// Likewise for the aligned copies. What follows them in the workspace is the GEMM's own.
Launch realign(const Product& problem, GemmBuffers& buffers, void*& workspace, const LaunchOptions& options) {
  const auto one = [&](const Operand& operand, const std::uint8_t*& values, const LaunchOptions& own) {
    auto* to = static_cast<std::uint8_t*>(workspace);
    workspace = to + realigned_bytes(operand);
    return realign_launch(operand, std::exchange(values, to), to, own);
  };
  const Launch of_w = one(problem.w, buffers.w, options);
  return in_turn(of_w, one(problem.x, buffers.x, within_launch(options)));
}

Launch hopper_launch(const GemmVariant& variant, const Product& problem, const GemmBuffers& buffers,
                     const LaunchOptions& options) {
  return hopper::launch(variant, schedule_for(variant, problem, options.device), problem, buffers, options);
}

}  // namespace

Launch gemm_launch(const GemmVariant& variant, const Product& problem, const GemmBuffers& buffers,
                   const LaunchOptions& options, void* workspace) {
  require_offer(variant.name, gemm_refusal(variant, problem, options.device));
  if (variant.workspace_bytes > 0 && workspace == nullptr)
    throw not_offered(variant.name, "it needs a workspace");
  if (variant.kernel == GemmKernel::portable)
    return portable_gemm_launch(variant, problem, buffers, options, workspace);
  GemmBuffers own = buffers;
  if (variant.realigns) {
    const Launch copies = realign(problem, own, workspace, options);
    return in_turn(copies, gemm_launch(after_realigning(variant), realigned(problem), own,
                                       within_launch(options), workspace));
  }
  if (!variant.restates()) return hopper_launch(variant, problem, buffers, options);
  const Launch first = variant.folds()   ? fold_x(problem.x, own, workspace, 0, options)
                       : variant.mixes() ? widen_x(problem.x, own, workspace, options)
                                         : widen(problem, own, workspace, options);
  return in_turn(first, hopper_launch(variant, restated(problem, variant), own, within_launch(options)));
}

Launch grouped_launch(const GroupedVariant& variant, const GroupedProblem& problem,
                      const GroupedBuffers& buffers, const LaunchOptions& options) {
  require_offer(variant.name, grouped_refusal(variant, problem, options.device));
  if (variant.is_portable()) return portable_grouped_launch(problem, buffers, options);
  if (variant.arithmetic.mx_scales != MxScales::folded)
    return hopper::grouped::launch(variant, problem, buffers, options);
  GroupedProblem by_rows = problem;
  by_rows.gemm = folded(problem.gemm);
  GroupedBuffers restated = buffers;
  const Launch first =
      fold_x(problem.gemm.x, restated.gemm, buffers.workspace, kGroupedWorkspaceBytes, options);
  return in_turn(first, hopper::grouped::launch(variant, by_rows, restated, within_launch(options)));
}

Launch gated_launch(const GatedProblem& problem, const GroupedBuffers& product, const FusedBuffers& swiglu,
                    const LaunchOptions& options) {
  const Offer<GroupedVariant> offer = gated_offer(problem, options.device);
  require_offer(offer.variant.name, offer.refusal);
  return hopper::grouped::launch(offer.variant, problem.product, product, options, {problem.swiglu, swiglu});
}

}  // namespace fp8bench
