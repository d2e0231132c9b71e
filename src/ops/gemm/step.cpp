#include <utility>

#include "core/names.hpp"
#include "ops/gemm/gemm.hpp"
#include "reference/gemm_judge.hpp"
#include "reference/operands.hpp"
#include "reference/predict.hpp"
#include "weights/case_data.hpp"

namespace fp8bench {

GemmClaim claim_of(const Case& spec, const Origin& origin, bool wide_operands) {
  GemmClaim claim = gemm_claim(spec, origin.sm, origin.arithmetic);
  claim.required = origin.loosest(claim.required);
  claim.is_foreign = origin.is_foreign;
  claim.baseline = origin.baseline;
  // A tolerance is about FP8, and one against cuBLASLt is about the others.
  const bool against_itself =
      origin.is_yardstick && claim.tolerance && claim.tolerance->against == Against::cublaslt;
  if (wide_operands || against_itself) claim.tolerance.reset();
  if (wide_operands) claim.accumulate = Accumulate::precise;
  return claim;
}

void save_product_claims(DumpWriter& dump, const Case& spec, const Origin& origin) {
  const GemmClaim claim = gemm_claim(spec, origin.sm, origin.arithmetic);
  dump.claim("match", name_of(origin.loosest(claim.required)));
  dump.claim("granularity", name_of(spec.granularity));
  dump.claim("weight_granularity", name_of(spec.weight_granularity));
  dump.claim("accumulate", name_of(spec.accumulate));
  if (claim.k_splits) dump.claim("k_splits", std::to_string(*claim.k_splits));
  dump.claim("target_sm", std::to_string(origin.sm));
}

void place_in_layer(StepFacts& facts, const Link& link, const Case& spec, const Fp8Operand& x,
                    const Fp8Operand& w) {
  if (!link.in_layer()) return;
  facts.kernel = link.title;
  facts.doing = "the " + link.title;
  facts.aliases = {
      {"x", x.name}, {"w", w.name}, {"x_scale", x.scale()}, {"w_scale", w.scale()}, {"out", link.result}};
  facts.as_case = spec;
}

GemmStep::GemmStep(Pipeline& pipeline, const Case& spec, Fp8Operand x, Fp8Operand w, Link link)
    : spec_(spec), problem_(gemm_problem(spec)), x_(std::move(x)), w_(std::move(w)), link_(std::move(link)) {
  add_operand(pipeline, spec, w_, Use::input);
  if (spec.bias) {
    const auto fill = [source = data_source(spec, Operand::bias, w_.problem)](
                          Backend& backend, const Tensors& tensors, std::vector<std::string>& /*notes*/) {
      generate(backend, source, tensors["bias"]);
    };
    pipeline.tensors.push_back(
        {.name = "bias", .shape = bias_matrix(problem_, nullptr), .fill = fill, .is_vector = true});
  }
  add_output(pipeline, spec, spec.n, link_);
}

GemmStep GemmStep::unquantized(Pipeline& pipeline) const {
  GemmStep step = *this;
  step.wide_operands_ = half_type(spec_);
  for (const Fp8Operand* operand : {&x_, &w_}) add_half(pipeline, spec_, *operand);
  return step;
}

std::string GemmStep::values_of(const Fp8Operand& operand) const {
  return wide_operands_ ? operand.half() : operand.name;
}

GemmBuffers GemmStep::buffers(const Tensors& tensors) const {
  return {.x = tensors.data(values_of(x_)),
          .w = tensors.data(values_of(w_)),
          .x_scales = tensors.data<float>(x_.scale()),
          .w_scales = tensors.data<float>(w_.scale()),
          .bias = tensors.data("bias"),
          .out = tensors.data(link_.result)};
}

StepFacts GemmStep::facts() const {
  const double flop = 2 * static_cast<double>(spec_.m * spec_.n) * static_cast<double>(spec_.k);
  StepFacts facts{"GEMM",         "multiplying", {values_of(x_), values_of(w_)},
                  {link_.result}, flop,          !wide_operands_};
  if (!wide_operands_) facts.reads.insert(facts.reads.end(), {x_.scale(), w_.scale()});
  if (spec_.bias) facts.reads.emplace_back("bias");
  facts.op = "gemm";
  place_in_layer(facts, link_, spec_, x_, w_);
  return facts;
}

std::vector<StepOffer> GemmStep::own_offers(const LaunchOptions& options) const {
  const auto step = std::make_shared<GemmStep>(*this);
  std::vector<StepOffer> offers;
  for (const Offer<GemmVariant>& offer : gemm_offers(problem_, options.device)) {
    offers.push_back({.variant = offer.variant.name,
                      .refusal = offer.refusal,
                      .arithmetic = offer.variant.arithmetic,
                      .bind = [=](const Tensors& tensors, void* /*workspace*/) {
                        return gemm_launch(offer.variant, step->problem_, step->buffers(tensors), options);
                      }});
  }
  return offers;
}

Step::Judge GemmStep::judge(Backend& backend, const Tensors& tensors) const {
  GemmInputs inputs{{tensors[values_of(x_)]}, {tensors[values_of(w_)]}};
  if (!wide_operands_) inputs = {x_.scaled(tensors), w_.scaled(tensors)};
  if (!wide_operands_ && !link_.in_layer()) {
    inputs.wide_x = tensors[x_.wide()];
    inputs.wide_w = tensors[w_.wide()];
  }
  if (spec_.bias) inputs.bias = tensors["bias"];
  return [this, out = tensors[link_.result],
          judge = std::make_shared<GemmJudge>(backend, inputs)](const Origin& origin) {
    return judge->judge(out, claim_of(spec_, origin, wide_operands_.has_value()));
  };
}

void GemmStep::save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const {
  if (wide_operands_) return;
  dump.add("x", tensors[x_.name]);
  dump.add("w", tensors[w_.name]);
  dump.add("x_scale", tensors[x_.scale()]);
  dump.add("w_scale", tensors[w_.scale()]);
  dump.add("out", tensors[link_.result]);
  if (spec_.bias) dump.add("bias", tensors["bias"]).shape = {spec_.n};
  save_product_claims(dump, spec_, origin);
}

Verdict GemmStep::predict(int sm) const {
  CaseData data(spec_, /*as_layer=*/true);
  return data.with_notes(
      predict_gemm(data.with_input_scale(), x_.problem, w_.problem, sm, data.real_values()));
}

}  // namespace fp8bench
