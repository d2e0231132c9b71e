#include "ops/layer/parts.hpp"

#include <bit>
#include <cmath>

namespace fp8bench {

Case step_case(Case layer, const std::string& op, int64_t n, int64_t k) {
  layer.op = op;
  layer.n = n;
  layer.k = k;
  layer.layer.reset();
  // Its limits are for the layer's output. Without any, it still replaces the default limit.
  if (layer.tolerance) layer.tolerance = Tolerance{};
  return layer;
}

Case swiglu_case(const Case& layer, int64_t rows) {
  Case spec = step_case(layer, fused_op_name(Producer::swiglu), 0, layer.n);
  spec.m = rows;
  if (spec.scale_source == ScaleSource::given) spec.scale_source = ScaleSource::calibrated;
  return spec;
}

Fp8Operand layer_weights(const Case& product, const std::string& name) {
  constexpr std::uint64_t kSalt = std::uint64_t{1} << 40;
  Fp8Operand weights{name, w_problem(product), Source::weights, name == kDownWeights ? 2 * kSalt : kSalt};
  weights.problem.static_scale = false;  // a static scale is the activations' alone
  // About 1 / sqrt(K), as in a model. Values that are made for a scale keep theirs.
  if (product.data != Data::signs && product.data != Data::representable)
    weights.gain =
        std::ldexp(1.0F, -static_cast<int>(std::bit_width(static_cast<std::uint64_t>(product.k)) / 2));
  return weights;
}

bool fuse_swiglu(Shortcuts& shortcuts, const Step& product, const GroupedProblem& problem,
                 const BindProduct& buffers, const std::shared_ptr<const FusedStep>& swiglu,
                 const LaunchOptions& options) {
  const GatedProblem gated{problem, swiglu->problem()};
  const Offer<GroupedVariant> offer = gated_offer(gated, options.device);
  if (!offer.refusal.empty() || !gating_pays(gated, options.device)) return false;
  // The epilogue keeps gate and up to itself, so a GEMM with the same bits makes them for the judge.
  for (const StepOffer& plain : product.own_offers(options)) {
    if (!plain.refusal.empty() || plain.arithmetic != offer.variant.arithmetic) continue;
    shortcuts[&product] = deferred(plain);
    shortcuts[swiglu.get()] = {.variant = offer.variant.name,
                               .workspace_bytes = offer.variant.workspace_bytes,
                               .bind = [=](const Tensors& tensors, void* workspace) {
                                 return gated_launch(gated, buffers(tensors, workspace),
                                                     swiglu->buffers(tensors, nullptr), options);
                               }};
    return true;
  }
  return false;
}

}  // namespace fp8bench
