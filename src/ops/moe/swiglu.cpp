#include "base/core/routing.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "numerics/model/slices.hpp"
#include "ops/moe/steps.hpp"

namespace fp8bench {

ExpertSwigluStep::ExpertSwigluStep(Pipeline& pipeline, const Case& spec)
    : FusedStep(pipeline, swiglu_case(spec, routing_problem(spec).capacity()), Producer::swiglu,
                kGateUpLink.result, kSwigluLink),
      weighted_(result()),
      experts_(spec.mixture.local_experts()),
      has_padding_(spec.mixture.ep > 1 || spec.mixture.picks_elsewhere),
      rows_(load_of(expert_counts(spec)).rows) {
  weighted_.scale_suffix = "_weighted_scale";
  QuantizeProblem& problem = weighted_.problem;
  problem.static_scale = false;
  if (problem.fp8.scaling.is_tensor()) problem.fp8.scaling = kPerRow;
  pipeline.tensors.push_back(
      {weighted_.scale(), problem.fp8.scales(), Use::intermediate, "the weighted scales"});
}

FusedBuffers ExpertSwigluStep::buffers(const Tensors& tensors, void* workspace) const {
  FusedBuffers buffers = FusedStep::buffers(tensors, workspace);
  if (has_padding_) buffers.row_count = tensors.data<std::int32_t>("offsets") + experts_ - 1;
  buffers.row_weights = tensors.data<float>("row_weights");
  buffers.weighted_scales = tensors.data<float>(weighted_.scale());
  return buffers;
}

StepFacts ExpertSwigluStep::facts() const {
  StepFacts facts = FusedStep::facts();
  facts.reads.insert(facts.reads.end(), {"offsets", "row_weights"});
  facts.writes.push_back(weighted_.scale());
  facts.takes_plugins = false;  // a plug-in's swiglu_quantize knows of no weights
  if (problem().fusion.router_weight == RouterWeight::input) facts.op.clear();  // and nor does a dump
  return facts;
}

// The sort has passed by now, so the planned count is the one on the GPU.
Tensors ExpertSwigluStep::real_rows(Tensors tensors) const {
  for (const std::string& name : {kGateUpLink.result, result().name, weighted_.scale()})
    tensors.bound[name].operand.rows = rows_;
  if (!result().problem.fp8.scaling.is_tensor()) tensors.bound[result().scale()].operand.rows = rows_;
  return tensors;
}

Step::Judge ExpertSwigluStep::judge(Backend& backend, const Tensors& tensors) const {
  if (rows_ == 0)
    return [](const Claim& /*claim*/) { return Verdict{.accuracy = Accuracy{.match = Match::exact}}; };
  const Tensors real = real_rows(tensors);
  Matrix scales = real[result().scale()];
  if (scales.rows < rows_) scales = {scales.data, scales.type, rows_, 1, 0, 0};
  const bool weighs = problem().fusion.router_weight == RouterWeight::output;
  const ScaledMatrix products{
      scales, dense_matrix(weighs ? tensors["row_weights"].data : nullptr, Element::fp32, rows_, 1), kPerRow};
  return [&backend, survey = DequantizeSurvey{{products, real[weighted_.scale()]}, true},
          of_values = FusedStep::judge(backend, real)](const Claim& claim) {
    Verdict verdict = of_values(claim);
    require_right(verdict, backend, survey, "weighted scales");
    return verdict;
  };
}

}  // namespace fp8bench
