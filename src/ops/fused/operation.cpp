// Which fused quantizers a config can ask for.
#include "ops/fused/fused.hpp"

namespace fp8bench {

std::string fused_op_name(Producer producer) {
  return producer == Producer::swiglu ? "swiglu_quantize" : "rmsnorm_quantize";
}

std::string settle_fusion(Fusion& fusion) {
  if (fusion.activation_inputs() == 1) fusion.gate_layout = GateLayout::gate_first;
  return fusion.swiglu_limit == 0 ? "swiglu_limit must be above 0; leave it out for none" : "";
}

std::string FusedOperation::settle(Draft& draft) const {
  Case& spec = draft.spec;
  if (spec.weights) return name + " takes no `weights`, since its input is an activation";
  if (draft.granularity == Granularity::column) return name + " has no column scales";
  if (std::string conflict = settle_fusion(spec.fusion); !conflict.empty()) return conflict;
  // As in a GEMM, `block` is 1 x 128 on x, and `mx-block` is 1 x 32.
  if (draft.granularity == Granularity::mx_block) draft.granularity = Granularity::mx;
  const bool blocks = draft.granularity == Granularity::block;
  if (blocks) {
    draft.granularity = Granularity::group;
    spec.group_size = kScaleBlock;
  }
  std::string conflict = TensorOperation::settle(draft);
  if (blocks) spec.granularity = Granularity::block;
  return conflict;
}

void FusedOperation::fit(const Descriptions& given, Draft& draft) const {
  fit_tensor(given, draft, "input", "quantized");
  draft.spec.fusion.residual = given.has("residual");
}

Pipeline FusedOperation::pipeline(const Case& spec) const {
  Pipeline pipeline;
  pipeline.steps = {std::make_shared<FusedStep>(pipeline, spec, producer_)};
  return pipeline;
}

}  // namespace fp8bench
