// Which layers a config can ask for.
#include <fmt/format.h>

#include <climits>

#include "kernels/routing/problem.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "ops/layer/layer.hpp"

namespace fp8bench {

std::string LayerOperation::settle(Draft& draft) const {
  Case& spec = draft.spec;
  if (std::string conflict = weights_conflict(spec); !conflict.empty()) return conflict;
  if (std::string conflict = settle_fusion(spec.fusion); !conflict.empty()) return conflict;
  if (spec.n > INT_MAX / 2)
    return fmt::format("gate and up make 2 x n rows, so n is at most {}", INT_MAX / 2);
  // A model's defaults are for both kinds of layer.
  if (!has_experts_) spec.mixture = {};
  spec.fusion.residual = spec.fusion.residual && !has_experts_;
  if (has_experts_) spec.fusion.norm = Norm::rms;
  if (!has_experts_) spec.fusion.router_weight = RouterWeight::output;
  if (std::string conflict = has_experts_ ? settle_mixture(spec) : ""; !conflict.empty()) return conflict;
  if (spec.mixture.top_k > kMaxTopK) return fmt::format("{} takes a top_k of at most {}", spec.op, kMaxTopK);
  draft.against = draft.against.value_or(Against::input);
  std::string conflict = settle_product(draft, false);
  if (conflict.empty() && has_experts_ && is_mx(spec.granularity))
    return "moe has no granularity mx; its steps do, as quantize, grouped_gemm and swiglu_quantize";
  return conflict;
}

void LayerOperation::fit(const Descriptions& given, Draft& draft) const {
  Case& spec = draft.spec;
  spec.dtype = given.wide_type("x");
  spec.m = given.size("x", "MK", 'M');
  spec.k = given.size("x", "MK", 'K');
  spec.n = given.size(kDownWeights, has_experts_ ? "EKN" : "KN", 'N');
  given.size(kGateUpWeights, has_experts_ ? "ENK" : "NK", 'K', spec.k, spec.k);
  spec.bias = given.has("w_gate_up_bias") || given.has("w_down_bias");
  spec.fusion.residual = given.has("residual");
  fit_scalings(given, kGateUpWeights, true, draft);
  if (!has_experts_) return;
  Mixture& mixture = spec.mixture;
  const int64_t local = given.size(kDownWeights, "EKN", 'E', 1, kMaxExperts);
  mixture.top_k = static_cast<int>(given.size("topk_ids", "MT", 'T', 1, kMaxTopK));
  mixture.ep =
      static_cast<int>(ceil_div(std::max<int64_t>(given.experts.value_or(local), mixture.top_k), local));
  mixture.experts = static_cast<int>(mixture.ep * local);
  mixture.routing = Routing::balanced;
  mixture.picks_elsewhere = true;
}

bool LayerOperation::recognizes(const DumpReader& dump) const {
  return (dump.has(kGateUpWeights) || dump.has(kDownWeights)) && !dump.has("w") &&
         has_experts_ == (dump.has("topk_ids") || dump.rank(kGateUpWeights) == 3);
}

}  // namespace fp8bench
