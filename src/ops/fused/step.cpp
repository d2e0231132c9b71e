#include <fmt/format.h>

#include "kernels/fused/catalog.hpp"
#include "ops/fused/fused.hpp"

namespace fp8bench {
namespace {

// Scales of groups lie by columns, as a GEMM reads them.
FusedProblem fused_problem(const Case& spec, Producer producer) {
  FusedProblem problem{producer, spec.fusion, x_problem(spec)};
  problem.result.wide_stride = problem.input_columns() + spec.row_padding;
  problem.fusion.residual = spec.fusion.residual && producer == Producer::rmsnorm;
  return problem;
}

}  // namespace

FusedStep::FusedStep(Pipeline& pipeline, const Case& spec, Producer producer, std::string input, Link link)
    : spec_(spec),
      problem_(fused_problem(spec, producer)),
      input_(std::move(input)),
      link_(std::move(link)),
      x_{link_.result, problem_.result} {
  QuantizeProblem of_input = problem_.result;
  of_input.fp8.columns = problem_.input_columns();
  const Operand wide = of_input.wide_operand();
  const auto add_input = [&](const std::string& name, const Operand& operand, Input stream) -> TensorSpec& {
    const auto fill = [name, source = data_source(spec, stream, of_input)](Backend& backend,
                                                                           const Tensors& tensors, auto&) {
      generate(backend, source, tensors[name]);
    };
    return pipeline.tensors.emplace_back(TensorSpec{.name = name, .operand = operand, .fill = fill});
  };
  if (!pipeline.has(input_)) add_input(input_, wide, Input::x).base_offset = spec.base_offset;
  if (producer == Producer::rmsnorm)
    add_input("weight", operand_of(wide.type, 1, spec.k), Input::bias).rank = 1;
  if (problem_.fusion.residual) {
    add_input("residual", wide, Input::w).base_offset = spec.base_offset;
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
  if (problem_.fusion.router_weight == RouterWeight::input)
    inputs.row_weights = tensors.find("row_weights").value_or(Matrix{});
  return inputs;
}

void FusedStep::write_result(Backend& backend, const Tensors& tensors, bool right) const {
  const OwnedFusedValues values = produce(backend, inputs(tensors));
  QuantizeProblem problem = x_.problem;
  problem.wide = WideType::fp32;
  problem.wide_stride = problem.fp8.columns;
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

Claim FusedStep::claim(Claim known) const {
  return claim_of_quantized(std::move(known), spec_, x_, !link_.in_layer());
}

Step::Judge FusedStep::judge(Backend& backend, const Tensors& tensors) const {
  const FusedResult result{x_.scaled(tensors),
                           problem_.fusion.residual ? tensors.find("residual_out") : std::nullopt};
  return [&backend, operands = inputs(tensors), result, cap = tensors.find("scale_ub")](const Claim& claim) {
    return judge_fused(backend, operands, result, with_scale_ub(claim, backend, cap));
  };
}

// Generated rows are alike, so the first ones stand for all.
Sample FusedStep::sample(const TensorCore& /*core*/) const {
  constexpr int64_t kMostElements = int64_t{1} << 19;
  Case small = spec_;
  small.k = std::min(spec_.k, kMostElements);
  small.m = std::min(spec_.m, kMostElements / std::max<int64_t>(small.k, 1));
  small.row_padding = 0;
  Pipeline pipeline;
  const auto step = std::make_shared<FusedStep>(pipeline, small, problem_.producer);
  Sample sample{step, host_tensors(pipeline.tensors)};
  step->write_result(host_backend(), sample.tensors, true);
  if (small.m < spec_.m || small.k < spec_.k)
    sample.parts = {fmt::format("a sample of {} x {} elements", small.m, small.k)};
  return sample;
}

}  // namespace fp8bench
