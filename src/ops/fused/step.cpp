#include <fmt/format.h>

#include "core/names.hpp"
#include "kernels/fused/catalog.hpp"
#include "ops/fused/fused.hpp"
#include "reference/round_trip.hpp"

namespace fp8bench {
namespace {

// Scales of groups lie by columns, as a GEMM reads them.
FusedProblem fused_problem(const Case& spec, Producer producer) {
  FusedProblem problem{producer, spec.fusion, x_problem(spec)};
  QuantizeProblem& result = problem.result;
  if (result.granularity == Granularity::group) result.scale_strides = {1, round_up(spec.m, 4)};
  result.wide_stride = problem.input_columns() + spec.row_padding;
  problem.fusion.residual = spec.fusion.residual && producer == Producer::rmsnorm;
  return problem;
}

}  // namespace

void save_fusion(DumpWriter& dump, Producer producer, const Fusion& fusion) {
  dump.claim("rounding", name_of(fusion.rounding));
  if (producer == Producer::rmsnorm) return dump.claim("epsilon", fmt::format("{}", fusion.epsilon));
  dump.claim("gate_layout", name_of(fusion.gate_layout));
  dump.claim("activation", name_of(fusion.activation));
  if (fusion.swiglu_limit != kNoLimit) dump.claim("swiglu_limit", fmt::format("{}", fusion.swiglu_limit));
}

FusedStep::FusedStep(Pipeline& pipeline, const Case& spec, Producer producer, std::string input, Link link)
    : spec_(spec),
      problem_(fused_problem(spec, producer)),
      input_(std::move(input)),
      link_(std::move(link)),
      x_{link_.result, problem_.result} {
  QuantizeProblem of_input = problem_.result;
  of_input.columns = problem_.input_columns();
  const Matrix wide = wide_matrix(of_input, nullptr);
  const auto add_input = [&](const std::string& name, const Matrix& shape, Operand operand) -> TensorSpec& {
    const auto fill = [name, source = data_source(spec, operand, of_input)](Backend& backend,
                                                                            const Tensors& tensors, auto&) {
      generate(backend, source, tensors[name]);
    };
    return pipeline.tensors.emplace_back(TensorSpec{.name = name, .shape = shape, .fill = fill});
  };
  if (!pipeline.has(input_)) add_input(input_, wide, Operand::x).base_offset = spec.base_offset;
  if (producer == Producer::rmsnorm)
    add_input("weight", dense_matrix(nullptr, wide.type, 1, spec.k), Operand::bias).is_vector = true;
  if (problem_.fusion.residual) {
    add_input("residual", wide, Operand::w).base_offset = spec.base_offset;
    pipeline.tensors.push_back({"residual_out", wide, Use::output, "the residual's sum", spec.base_offset});
  }
  add_written(pipeline, spec, x_, link_.use);
  if (!x_.problem.static_scale) return;
  pipeline.tensors.back().fill = [step = *this](Backend& backend, const Tensors& tensors, auto&) {
    step.write_result(backend, tensors, true);
  };
}

FusedInputs FusedStep::inputs(const Tensors& tensors) const {
  FusedInputs inputs{problem_.producer, problem_.fusion, tensors[input_]};
  if (problem_.producer == Producer::rmsnorm) inputs.weight = tensors["weight"];
  if (problem_.fusion.residual) inputs.residual = tensors["residual"];
  return inputs;
}

void FusedStep::write_result(Backend& backend, const Tensors& tensors, bool right) const {
  const OwnedFusedValues values = produce(backend, inputs(tensors));
  QuantizeProblem problem = x_.problem;
  problem.wide = WideType::fp32;
  problem.wide_stride = problem.columns;
  const QuantizeBuffers buffers{const_cast<void*>(values.view.far.data), tensors.data(x_.name),
                                tensors.data(x_.scale())};
  if (!right) return poison_quantized(backend, problem, buffers);
  quantize_operand(backend, spec_, problem, buffers);
  if (problem_.fusion.residual) convert(backend, values.view.sums, tensors["residual_out"]);
}

StepFacts FusedStep::facts() const {
  const bool is_norm = problem_.producer == Producer::rmsnorm;
  StepFacts facts{is_norm ? "norm" : "SwiGLU", is_norm ? "the norm" : "SwiGLU", {input_}, {x_.name}};
  (x_.problem.static_scale ? facts.reads : facts.writes).push_back(x_.scale());
  if (is_norm) facts.reads.emplace_back("weight");
  if (problem_.fusion.residual) {
    facts.reads.emplace_back("residual");
    facts.writes.emplace_back("residual_out");
  }
  facts.op = fused_op_name(problem_.producer);
  facts.aliases = {{"input", input_}, {"quantized", x_.name}, {"scale", x_.scale()}};
  if (link_.in_layer()) facts.as_case = spec_;
  return facts;
}

FusedBuffers FusedStep::buffers(const Tensors& tensors, void* workspace) const {
  return {{tensors.data(input_), tensors.data(x_.name), tensors.data(x_.scale()), workspace},
          tensors.data("weight"),
          tensors.data("residual"),
          tensors.data("residual_out")};
}

std::vector<StepOffer> FusedStep::own_offers(const LaunchOptions& options) const {
  return offers_for(problem_, options);
}

StepOffer FusedStep::bridging_offer(const LaunchOptions& options) const {
  FusedProblem bridging = problem_;
  bridging.bridges = true;
  return offers_for(bridging, options).front();
}

std::vector<StepOffer> FusedStep::offers_for(const FusedProblem& problem,
                                             const LaunchOptions& options) const {
  std::vector<StepOffer> offers;
  for (const Offer<QuantizeVariant>& offer : fused_offers(problem, options.device)) {
    const auto bind = [=, step = shared_from_this()](const Tensors& tensors, void* workspace) {
      return fused_launch(offer.variant, problem, step->buffers(tensors, workspace), options);
    };
    offers.push_back({.variant = offer.variant.name,
                      .refusal = offer.refusal,
                      .workspace_bytes = offer.variant.workspace_bytes,
                      .bind = bind});
  }
  return offers;
}

QuantizeClaim FusedStep::claim_for(const Origin& origin) const {
  QuantizeClaim claim = quantize_claim(spec_, x_.problem, !link_.in_layer());
  claim.required = origin.loosest(Match::bounded);
  // A case that names no recipe leaves the choice to another's kernel.
  if (origin.is_foreign && claim.recipe == Recipe::standard) claim.recipe.reset();
  return claim;
}

Step::Judge FusedStep::judge(Backend& backend, const Tensors& tensors) const {
  FusedResult result{x_.scaled(tensors)};
  if (problem_.fusion.residual) result.residual_out = tensors["residual_out"];
  return [this, &backend, operands = inputs(tensors), result](const Origin& origin) {
    return judge_fused(backend, operands, result, claim_for(origin));
  };
}

void FusedStep::save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const {
  const Fusion& fusion = problem_.fusion;
  dump.add("input", tensors[input_]);
  save_quantized(dump, x_, tensors);
  save_quantize_claim(dump, x_.problem, claim_for(origin));
  dump.claim("op", fused_op_name(problem_.producer));
  save_fusion(dump, problem_.producer, fusion);
  if (problem_.producer == Producer::swiglu) return;
  dump.add("weight", tensors["weight"]).shape = {spec_.k};
  if (!fusion.residual) return;
  for (const char* name : {"residual", "residual_out"}) dump.add(name, tensors[name]);
}

// Generated rows are alike, so the first ones stand for all.
Verdict FusedStep::predict(int /*sm*/) const {
  constexpr int64_t kMostElements = int64_t{1} << 19;
  Case sample = spec_;
  sample.k = std::min(spec_.k, kMostElements);
  sample.m = std::min(spec_.m, kMostElements / std::max<int64_t>(sample.k, 1));
  sample.row_padding = 0;
  Pipeline pipeline;
  const FusedStep step(pipeline, sample, problem_.producer);
  const HostTensors tensors(pipeline);
  step.write_result(host_backend(), tensors, true);
  const OwnedFusedValues values = produce(host_backend(), step.inputs(tensors));
  Verdict verdict{
      .accuracy = Accuracy{.arithmetic = std::string(name_of(spec_.recipe)), .checked = sample.m * sample.k}};
  judge_round_trip(verdict, host_backend(), step.x_.scaled(tensors), Element::fp32, values.view.exact,
                   spec_.tolerance);
  if (sample.m < spec_.m || sample.k < spec_.k)
    verdict.notes.push_back(fmt::format("predicted from a sample of {} x {} elements", sample.m, sample.k));
  return verdict;
}

}  // namespace fp8bench
