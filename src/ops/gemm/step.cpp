#include <bit>
#include <cmath>
#include <utility>

#include "formats/weights/case_data.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/judge/training.hpp"
#include "numerics/sample/sample.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench {

GemmStep::GemmStep(Pipeline& pipeline, const Case& spec, Fp8Operand x, Fp8Operand w, Link link,
                   ProductKind kind)
    : spec_(spec),
      x_(std::move(x)),
      w_(std::move(w)),
      problem_(product_of(spec, x_.problem.fp8, w_.problem.fp8)),
      link_(std::move(link)),
      kind_(std::move(kind)) {
  add_operand(pipeline, spec, w_, Use::input);
  if (folding_refusal(problem_).empty()) add_folded(pipeline, w_);
  if (spec.bias) add_bias(pipeline, spec, w_, bias_name(), bias_of(problem_), kind_.part.empty() ? 1 : 2);
  add_epilogue(pipeline);
  add_output(pipeline, spec, problem_.out, link_);
  pipeline.tensors.back().rank = x_.rank;
}

// `c` is an input that stays as it is, so that every launch gives the same result.
void GemmStep::add_epilogue(Pipeline& pipeline) const {
  const auto step = std::make_shared<GemmStep>(*this);
  if (problem_.adds) {
    const auto fill = [step](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
      step->fill_c(backend, tensors["c"]);
    };
    pipeline.tensors.push_back(
        {.name = "c", .operand = c_of(problem_), .base_offset = spec_.base_offset, .fill = fill});
  }
  if (!problem_.has_fp8_output()) return;
  const auto calibrate = [step](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    const float scale = calibrated_out_scale(backend, step->dense_inputs(tensors), step->problem_.out.type);
    backend.copy(tensors.data("out_scale"), &scale, sizeof scale);
  };
  pipeline.tensors.push_back(
      {.name = "out_scale", .operand = operand_of(Element::fp32, 1, 1), .fill = calibrate});
}

// `c` is about as large as a product of normal values, so a result that lacks either one fails.
void GemmStep::fill_c(Backend& backend, const Matrix& c) const {
  DataSource source = data_source(spec_, Input::bias, w_.problem);
  source.seed = ~source.seed;
  source.gain = static_cast<float>(std::bit_floor(static_cast<std::uint64_t>(std::sqrt(spec_.k)) + 1));
  generate(backend, source, c);
}

GemmStep GemmStep::unquantized(Pipeline& pipeline) const {
  GemmStep step = *this;
  for (Operand* operand : {&step.problem_.x, &step.problem_.w}) {
    operand->type = element_of(half_type(spec_));
    operand->scaling = {};
  }
  for (const Fp8Operand* operand : {&x_, &w_}) add_half(pipeline, spec_, *operand);
  return step;
}

std::string GemmStep::values_of(const Fp8Operand& operand) const {
  return problem_.is_fp8() ? operand.name : operand.half();
}

GemmBuffers GemmStep::buffers(const Tensors& tensors) const {
  return {.x = tensors.data(values_of(x_)),
          .w = tensors.data(values_of(w_)),
          .x_scales = tensors.data<float>(x_.scale()),
          .w_scales = tensors.data<float>(w_.scale()),
          .bias = tensors.data(bias_name()),
          .out = tensors.data(link_.result),
          .c = tensors.data("c"),
          .out_scale = tensors.data<float>("out_scale")};
}

// The error of quantizing is measured for a whole layer, and not for its steps.
ExpertOperand GemmStep::batch_of(const Fp8Operand& operand, const Tensors& tensors, int64_t batch) const {
  if (!problem_.is_fp8()) return {{tensors.batch(operand.half(), batch)}};
  return link_.in_layer() ? ExpertOperand{operand.scaled(tensors, batch)} : operand.batch(tensors, batch);
}

GemmInputs GemmStep::dense_inputs(const Tensors& tensors) const {
  const ExpertOperand x = batch_of(x_, tensors, 0);
  const ExpertOperand w = batch_of(w_, tensors, 0);
  return {x.quantized, w.quantized, tensors.find(bias_name()), x.wide, w.wide, tensors.find("c")};
}

GroupedInputs GemmStep::inputs(const std::vector<ExpertRun>& runs, const Tensors& tensors) const {
  GroupedInputs inputs{.runs = runs, .noun = kind_.part, .bias = tensors.find(bias_name())};
  const int64_t rows = tensors.bound.at(values_of(x_)).operand.rows;
  for (const ExpertRun& run : runs)
    inputs.x.push_back(batch_of(x_, tensors, run.first / rows).rows(run.first % rows, run.rows));
  for (int64_t batch = 0; batch < problem_.w.batches; ++batch)
    inputs.w.push_back(batch_of(w_, tensors, batch));
  return inputs;
}

int64_t GemmStep::real_row_count() const {
  int64_t rows = kind_.part.empty() ? problem_.m() : 0;
  for (const ExpertRun& run : kind_.runs) rows += run.rows;
  return rows;
}

// The padding, and the weights of the experts that have no row.
double GemmStep::idle_bytes() const {
  if (kind_.counts.empty()) return 0;
  const auto bytes = [](const Operand& operand, int64_t rows) {
    const Extent scales = is_wide(operand.type) ? Extent{} : operand.scaling.grid({rows, operand.columns});
    return static_cast<double>(rows * operand.columns) * bytes_of(operand.type) +
           static_cast<double>(scales.rows * scales.columns) * bytes_of(operand.scale_type);
  };
  const auto padding = [&](const Operand& operand) {
    return bytes(operand, operand.batches * operand.rows) - bytes(operand, real_row_count());
  };
  // What passes between a layer's steps is not counted in the first place.
  const double of_x = link_.in_layer() && problem_.is_fp8() ? 0 : padding(problem_.x);
  const double of_out = link_.in_layer() ? 0 : padding(problem_.out);
  const auto idle_experts = static_cast<double>(problem_.w.batches - std::ssize(kind_.runs));
  return of_x + of_out + idle_experts * bytes(problem_.w, problem_.n());
}

StepFacts GemmStep::facts() const {
  StepFacts facts{.kernel = kind_.kernel,
                  .doing = "multiplying",
                  .reads = {values_of(x_), values_of(w_)},
                  .writes = {link_.result},
                  .flop = 2 * static_cast<double>(real_row_count() * spec_.n) * static_cast<double>(spec_.k),
                  .fp8 = problem_.is_fp8(),
                  .op = problem_.is_fp8() ? kind_.op : "",
                  .idle_bytes = idle_bytes()};
  if (problem_.is_fp8()) facts.reads.insert(facts.reads.end(), {x_.scale(), w_.scale()});
  if (spec_.bias) facts.reads.push_back(bias_name());
  if (problem_.adds) facts.reads.emplace_back("c");
  if (problem_.has_fp8_output()) facts.reads.emplace_back("out_scale");
  if (!kind_.counts.empty()) facts.reads.push_back(kind_.counts);
  if (!link_.in_layer()) return facts;
  facts.kernel = link_.title;
  facts.doing = "the " + link_.title;
  facts.aliases = {{"x", x_.name},          {"w", w_.name},        {"x_scale", x_.scale()},
                   {"w_scale", w_.scale()}, {"bias", bias_name()}, {"out", link_.result}};
  facts.as_case = spec_;
  return facts;
}

std::vector<StepOffer> GemmStep::own_offers(const LaunchOptions& options) const {
  const auto step = std::make_shared<GemmStep>(*this);
  std::vector<StepOffer> offers;
  for (const Offer<GemmVariant>& offer : gemm_offers(problem_, options.device)) {
    offers.push_back({.variant = offer.variant.name,
                      .refusal = offer.refusal,
                      .arithmetic = offer.variant.arithmetic,
                      .workspace_bytes = offer.variant.workspace_bytes,
                      .scratch_bytes = offer.variant.workspace_bytes - offer.variant.counter_bytes,
                      .bind = [=](const Tensors& tensors, void* workspace) {
                        GemmBuffers buffers = step->buffers(tensors);
                        take_prepared_weights(buffers, offer.variant.arithmetic, step->w_, tensors);
                        return gemm_launch(offer.variant, step->problem_, buffers, options, workspace);
                      }});
  }
  return offers;
}

Step::Judge GemmStep::judge(Backend& backend, const Tensors& tensors) const {
  const auto showing_it_the_result = [out = tensors[link_.result]](const auto& judge) -> Judge {
    return [=](const Claim& claim) { return judge->judge(out, claim); };
  };
  if (kind_.part.empty()) {
    const GemmInputs inputs = with_epilogue(backend, dense_inputs(tensors), tensors);
    return [judge = showing_it_the_result(std::make_shared<GemmJudge>(backend, inputs)),
            factor = inputs.out_factor](Claim claim) {
      if (claim.tolerance && claim.tolerance->atol) *claim.tolerance->atol *= factor;
      return judge(claim);
    };
  }
  return showing_it_the_result(
      std::make_shared<GroupedJudge>(backend, inputs(runs(backend, tensors), tensors)));
}

Claim GemmStep::claim(Claim known) const {
  Claim claim = with_case(std::move(known), spec_);
  if (!claim.is_foreign() && !claim.is_proven) claim.accumulate = problem_.accumulate;
  if (problem_.is_fp8()) return claim;
  claim.tolerance.reset();  // which is about FP8
  claim.accumulate = Accumulate::precise;
  return claim;
}

// The part with the most rows stands for all.
Sample GemmStep::sample(const TensorCore& core) const {
  const auto dense = std::make_shared<GemmStep>(*this);
  Case& spec = dense->spec_;
  if (!kind_.part.empty())
    spec.m = kind_.runs.empty() ? 0 : std::ranges::max(kind_.runs, {}, &ExpertRun::rows).rows;
  dense->kind_ = {};
  CaseData data(spec, /*as_layer=*/true);
  const OperandSample rows =
      sample_product(data.with_input_scale(), x_.problem, w_.problem, data.real_values());
  Sample sample{.step = dense, .backend = rows.backend, .parts = rows.parts, .notes = data.notes()};
  if (!kind_.part.empty())
    sample.parts.emplace_back(kind_.counts.empty() ? "one batch" : "the busiest expert");
  x_.bind(sample.tensors, rows.x);
  w_.bind(sample.tensors, rows.w);
  if (spec.bias) sample.tensors.bind("bias", rows.bias);
  if (problem_.adds) {
    sample.tensors.bind("c", allocate_matrix(host_backend(), c_of(problem_).type,
                                             rows.x.quantized.values.rows, rows.w.quantized.values.rows));
    fill_c(host_backend(), sample.tensors["c"]);
  }
  if (problem_.has_fp8_output()) {
    const OwnedMatrix scale = allocate_matrix(host_backend(), Element::fp32, 1, 1);
    scale.view.set(
        0, 0, calibrated_out_scale(host_backend(), dense->dense_inputs(sample.tensors), problem_.out.type));
    sample.tensors.bind("out_scale", scale);
  }
  const GemmInputs inputs =
      with_epilogue(host_backend(), dense->dense_inputs(sample.tensors), sample.tensors);
  const OwnedMatrix out =
      allocate_matrix(host_backend(), problem_.out.type, inputs.x.values.rows, inputs.w.values.rows);
  model_gemm(host_backend(), inputs, spec.accumulate, 1, out.view, core);
  sample.tensors.bind(link_.result, out);
  return sample;
}

GemmInputs with_epilogue(Backend& backend, GemmInputs inputs, const Tensors& tensors) {
  inputs.c = tensors.find("c");
  if (tensors.has("out_scale")) inputs.out_factor = 1 / only_value(backend, tensors["out_scale"]);
  return inputs;
}

void take_prepared_weights(GemmBuffers& buffers, const GemmArithmetic& arithmetic, const Fp8Operand& w,
                           const Tensors& tensors) {
  if (arithmetic.mx_scales != MxScales::folded) return;
  buffers.w = tensors.data(w.as_folded().name);
  buffers.w_scales = tensors.data<float>(w.as_folded().scale());
}

}  // namespace fp8bench
