#include "kernels/refusals.hpp"
#include "kernels/routing/plan.hpp"

namespace fp8bench {
namespace {

std::string_view routing_refusal(const RoutingProblem& problem, int64_t blocks_per_token) {
  if (problem.experts < 1 || problem.experts > kMaxExperts) return "there must be from 1 to 1024 experts";
  if (problem.top_k < 1 || problem.top_k > kMaxTopK) return "a token must pick from 1 to 64 experts";
  if (problem.picks() > INT32_MAX / 2) return "there are too many picks for 32-bit places";
  return grid_refusal(problem.tokens * blocks_per_token + problem.experts);
}

std::string_view dispatch_refusal(const DispatchProblem& problem, const DeviceLimits& device) {
  const QuantizeProblem& tokens = problem.tokens;
  const std::string_view of_any_quantizer = quantize_problem_refusal(tokens, device);
  if (!of_any_quantizer.empty()) return of_any_quantizer;
  if (tokens.fp8.scaling.is_column() || tokens.fp8.scaling.is_block())
    return "scales must be per tensor, row or group";
  if (tokens.fp8.scale_type != Element::fp32) return "it takes fp32 scales only";
  if (problem.quantizes) {
    if (tokens.fp8.scaling != kPerGroup) return "it quantizes groups of 128 only";
    if (tokens.wide == WideType::fp32) return "it reads bf16 or fp16 only";
    if (!tokens.fp8.aligned ||
        (tokens.fp8.columns | tokens.wide_stride | tokens.fp8.strides.row) % routing::kVectorElements != 0)
      return "it needs rows that start and end at multiples of 8 elements";
  }
  if (!problem.copies_values) {
    if (problem.routing.picks() <= routing::kFewPicks || tokens.fp8.columns == 0)
      return "few picks are ranked as their values are copied";
    if (tokens.fp8.scaling.is_group() && !problem.quantizes)
      return "it gathers only those scales of groups that it has made";
    if (tokens.fp8.rows * ceil_div(tokens.fp8.columns, routing::kPieceColumns) > INT32_MAX)
      return "the tokens are too large for 32-bit places";
  }
  return routing_refusal(problem.routing, tokens.fp8.columns / routing::kSegmentColumns + 1);
}

}  // namespace

Offer<QuantizeVariant> dispatch_offer(const DispatchProblem& problem, const DeviceLimits& device) {
  return {{std::string(problem.quantizes ? "quantize-" : "") + (problem.copies_values ? "dispatch" : "sort"),
           sizeof(int) * routing::Workspace(problem).words},
          std::string(dispatch_refusal(problem, device))};
}

Offer<QuantizeVariant> combine_offer(const CombineProblem& problem) {
  return {{"combine"},
          std::string(routing_refusal(problem.routing, ceil_div(problem.columns, routing::kSummedColumns)))};
}

}  // namespace fp8bench
