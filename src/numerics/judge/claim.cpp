#include "numerics/judge/claim.hpp"

namespace fp8bench {

std::optional<float> Claim::given_scale(Element type) const {
  if (!scale || scale->source != ScaleSource::given) return std::nullopt;
  return round_to(type, scale->value);
}

Claim launch_claim(int sm, const std::optional<GemmArithmetic>& declared, const ProbedCores& probed) {
  Claim claim{.core = tensor_core_of(sm, declared.value_or(GemmArithmetic{}).instruction, probed),
              .poisoned = true};
  if (declared && claim.core.verified()) {
    claim.declared = declared;
    claim.k_splits = declared->k_splits;
    claim.required = Match::exact;
  }
  return claim;
}

Claim with_case(Claim claim, const Case& spec) {
  const Fusion& fusion = spec.fusion;
  const bool may_choose = claim.is_foreign() && claim.required >= Match::bounded;
  claim.granularity = spec.granularity;
  claim.weight_granularity = spec.weight_granularity;
  claim.activation_format = spec.format;
  claim.accumulate = spec.accumulate;
  if (!may_choose || spec.recipe != Recipe::standard) claim.recipe = spec.recipe;
  claim.scale_format = spec.scale_format;
  if (spec.granularity == Granularity::mx) claim.scale_layout = spec.scale_layout;
  if (!may_choose || fusion.rounding != Rounding::none) claim.rounding = fusion.rounding;
  claim.gate_layout = fusion.gate_layout;
  claim.activation = fusion.activation;
  if (fusion.swiglu_limit != kNoLimit) claim.swiglu_limit = fusion.swiglu_limit;
  claim.norm = fusion.norm;
  claim.router_weight = fusion.router_weight;
  claim.epsilon = fusion.epsilon;
  claim.tolerance = spec.tolerance;
  return claim;
}

}  // namespace fp8bench
