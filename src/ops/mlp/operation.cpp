// mlp: rmsnorm_quantize, the gate and up GEMM, swiglu_quantize, and the down GEMM.
#include "ops/gemm/gemm.hpp"
#include "ops/layer/parts.hpp"

namespace fp8bench {
namespace {

class Mlp : public LayerOperation {
 public:
  Mlp()
      : LayerOperation({.name = "mlp",
                        .parameters = {"x", "weight", "residual", "w_gate_up", "w_gate_up_scale", "w_down",
                                       "w_down_scale", "w_gate_up_bias", "w_down_bias", "x_scale", "h_scale",
                                       "out", "residual_out"},
                        .keys = {"n", "nk", "model", "tp", "weight_format", "weight_granularity",
                                 "accumulate", "bias", "batch_invariant", "gate_layout", "activation",
                                 "swiglu_limit", "rounding", "residual", "norm", "epsilon"},
                        .dump_tensors = "x, weight, w_gate_up, w_gate_up_scale, w_down, w_down_scale, out, "
                                        "and optionally w_gate_up_bias and w_down_bias"}) {}

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Case first = step_case(spec, "gemm", spec.fusion.activation_inputs() * spec.n, spec.k),
               second = step_case(spec, "gemm", spec.k, spec.n);
    Pipeline pipeline;
    const auto norm =
        std::make_shared<FusedStep>(pipeline, step_case(spec, fused_op_name(Producer::rmsnorm), 0, spec.k),
                                    Producer::rmsnorm, kWideX, Link{"norm", "x", Use::intermediate});
    const auto gate_up = std::make_shared<GemmStep>(pipeline, first, norm->result(),
                                                    layer_weights(first, kGateUpWeights), kGateUpLink);
    const auto swiglu = std::make_shared<FusedStep>(pipeline, swiglu_case(spec, spec.m), Producer::swiglu,
                                                    kGateUpLink.result, kSwigluLink);
    pipeline.steps = {norm, gate_up, swiglu,
                      std::make_shared<GemmStep>(pipeline, second, swiglu->result(),
                                                 layer_weights(second, kDownWeights), Link{"down GEMM"})};
    pipeline.whole = std::make_shared<LayerStep>(pipeline, spec);
    pipeline.shortcuts = [=](const LaunchOptions& options) {
      Shortcuts shortcuts{{norm.get(), norm->bridging_offer(options)},
                          {swiglu.get(), swiglu->bridging_offer(options)}};
      fuse_swiglu(shortcuts, *gate_up, without_counts(gate_up->problem()), without_counts(*gate_up), swiglu,
                  options);
      return shortcuts;
    };
    return pipeline;
  }
};

}  // namespace

const Operation& mlp_operation() {
  static const Mlp kOperation;
  return kOperation;
}

}  // namespace fp8bench
