#include <fmt/format.h>

#include "ops/layer/layer.hpp"

#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

// Generated values are alike, so a small layer has a large one's errors.
Case small_layer(Case spec) {
  constexpr int64_t kTokens = 16, kIntermediate = 256, kHidden = 512;
  constexpr int kExperts = 4;
  spec.m = std::min(spec.m, kTokens);
  spec.n = std::min(spec.n, kIntermediate);
  spec.k = std::min(spec.k, kHidden);
  spec.row_padding = 0;
  Mixture& mixture = spec.mixture;
  if (mixture.experts > kExperts || mixture.ep > 1 || !mixture.group_sizes.empty()) {
    mixture.experts = std::min(mixture.local_experts(), kExperts);
    mixture.top_k = std::min(mixture.top_k, mixture.experts);
    mixture.ep = 1;
    mixture.group_sizes.clear();
  }
  return spec;
}

}  // namespace

LayerStep::LayerStep(Pipeline& pipeline, const Case& spec)
    : spec_(spec),
      facts_{.kernel = "layer", .doing = "the layer", .op = spec.op, .aliases = {{"x", kWideX}}} {
  for (const auto& step : pipeline.steps) {
    const StepFacts facts = step->facts();
    facts_.flop += facts.flop;
    facts_.idle_bytes += facts.idle_bytes;
    for (const std::string& name : facts.reads) {
      if (!pipeline.tensor(name).is_written() && !facts_.touches(name)) facts_.reads.push_back(name);
    }
    for (const std::string& name : facts.writes) {
      if (pipeline.tensor(name).use == Use::output) facts_.writes.insert(facts_.writes.begin(), name);
    }
  }
  TensorSpec& scale = pipeline.tensor("h_scale");
  if (scale.is_written()) return;
  scale.fill = [step = *this](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    const LayerInputs inputs = step.inputs(backend, tensors);
    calibrate(backend, inputs.activations, forward_to_hidden(backend, inputs, Precision::unquantized).h.view,
              tensors["h_scale"]);
  };
  // It is filled after all that it depends on.
  std::stable_partition(pipeline.tensors.begin(), pipeline.tensors.end(),
                        [](const TensorSpec& tensor) { return tensor.name != "h_scale"; });
}

LayerInputs LayerStep::inputs(Backend& backend, const Tensors& tensors) const {
  LayerInputs inputs{.x = tensors[kWideX],
                     .fusion = spec_.fusion,
                     .picks = has_experts()
                                  ? fetch_picks(backend, tensors["topk_ids"], tensors["topk_weights"])
                                  : dense_picks(spec_.m),
                     .activations = x_problem(spec_),
                     .accumulate = spec_.accumulate};
  if (const std::optional<Matrix> map = tensors.find("expert_map"))
    inputs.picks.expert_map = fetch<std::int32_t>(backend, map->data, map->size());
  if (!has_experts()) inputs.norm_weight = tensors["weight"];
  if (spec_.fusion.residual) inputs.residual = tensors["residual"];
  if (inputs.activations.static_scale) {
    inputs.x_scale = tensors.find("x_scale");
    inputs.h_scale = tensors.find("h_scale");
  }
  for (int expert = 0; expert < experts(); ++expert) {
    const ExpertOperand gate_up = Fp8Operand{kGateUpWeights}.batch(tensors, expert);
    const ExpertOperand down = Fp8Operand{kDownWeights}.batch(tensors, expert);
    const auto bias = [&](const std::string& weights) {
      return tensors.has(weights + "_bias") ? rows_of(tensors[weights + "_bias"], expert, 1) : Matrix{};
    };
    inputs.weights.push_back({gate_up.quantized, down.quantized, bias(kGateUpWeights), bias(kDownWeights)});
    if (gate_up.wide && down.wide) inputs.wide_weights.push_back({{*gate_up.wide}, {*down.wide}});
  }
  return inputs;
}

Step::Judge LayerStep::judge(Backend& backend, const Tensors& tensors) const {
  return [out = tensors["out"], residual_out = tensors.find("residual_out"),
          judge = std::make_shared<LayerJudge>(backend, inputs(backend, tensors))](const Claim& claim) {
    return judge->judge(out, residual_out, claim);
  };
}

Sample LayerStep::sample(const TensorCore& core) const {
  const Case small = small_layer(spec_);
  Pipeline pipeline = operation_named(spec_.op).pipeline(small);
  const auto step = std::make_shared<LayerStep>(pipeline, small);
  Sample sample{step, host_tensors(pipeline.tensors)};
  LayerInputs inputs = step->inputs(host_backend(), sample.tensors);
  inputs.core = core;
  sample.tensors.bind("out", forward(host_backend(), inputs, Precision::fp8).out);
  if (small.m < spec_.m || small.n < spec_.n || small.k < spec_.k ||
      small.mixture.experts < spec_.mixture.experts)
    sample.parts = {fmt::format("a smaller layer, of {} x {} x {}", small.m, small.n, small.k)};
  return sample;
}

}  // namespace fp8bench
