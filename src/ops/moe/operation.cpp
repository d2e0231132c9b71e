// moe: quantize x, send each token to its experts, their two GEMMs with SwiGLU between, and the weighted sum.
#include "ops/moe/steps.hpp"

namespace fp8bench {
namespace {

class Moe : public LayerOperation {
 public:
  Moe()
      : LayerOperation(
            {.name = "moe",
             .parameters = {"x", "topk_ids", "topk_weights", "w_gate_up", "w_gate_up_scale", "w_down",
                            "w_down_scale", "w_gate_up_bias", "w_down_bias", "x_scale", "h_scale", "out"},
             .keys = {"n",
                      "nk",
                      "model",
                      "tp",
                      "weight_format",
                      "weight_granularity",
                      "accumulate",
                      "bias",
                      "experts",
                      "top_k",
                      "ep",
                      "routing",
                      "group_sizes",
                      "rows",
                      "active_experts",
                      "gate_layout",
                      "activation",
                      "swiglu_limit",
                      "rounding",
                      "router_weight"},
             .dump_tensors = "those of mlp, with topk_ids and topk_weights in place of weight, and "
                             "optionally expert_map"}) {}

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Case first = step_case(spec, "grouped_gemm", spec.fusion.activation_inputs() * spec.n, spec.k);
    Case second = step_case(spec, "grouped_gemm", spec.k, spec.n);
    second.bias = false;  // the weighted sum adds it
    if (second.granularity == Granularity::tensor)
      second.granularity = Granularity::row;  // for the router's weights
    second.scale_source = ScaleSource::dynamic;
    const Link results{"down GEMM", "results", Use::intermediate};
    Pipeline pipeline;
    MoeSteps steps;
    steps.quantize =
        std::make_shared<QuantizeStep>(pipeline, spec, Fp8Operand{"x", x_problem(spec)}, Use::intermediate);
    steps.dispatch = std::make_shared<DispatchStep>(pipeline, spec, steps.quantize->x());
    steps.gate_up = std::make_shared<GroupedStep>(pipeline, first, steps.dispatch->rows(),
                                                  layer_weights(first, kGateUpWeights), kGateUpLink);
    steps.swiglu = std::make_shared<ExpertSwigluStep>(pipeline, spec);
    steps.down = std::make_shared<GroupedStep>(pipeline, second, steps.swiglu->weighted(),
                                               layer_weights(second, kDownWeights), results);
    steps.combine = std::make_shared<CombineStep>(pipeline, spec, results.result);
    pipeline.steps = {steps.quantize, steps.dispatch, steps.gate_up, steps.swiglu, steps.down, steps.combine};
    if (spec.bias) add_bias(pipeline, spec, steps.down->w(), kDownBias, bias_of(steps.down->problem()), 2);
    pipeline.whole = std::make_shared<LayerStep>(pipeline, spec);
    pipeline.shortcuts = [steps](const LaunchOptions& options) { return moe_shortcuts(steps, options); };
    return pipeline;
  }
};

}  // namespace

const Operation& moe_operation() {
  static const Moe kOperation;
  return kOperation;
}

}  // namespace fp8bench
