#include <utility>

#include "core/names.hpp"
#include "ops/quantize/quantize.hpp"
#include "reference/predict.hpp"
#include "weights/case_data.hpp"

namespace fp8bench {

QuantizeStep::QuantizeStep(Pipeline& pipeline, const Case& spec, Fp8Operand x, Use use)
    : spec_(spec), x_(std::move(x)), is_result_(use == Use::output) {
  add_operand(pipeline, spec, x_, use);
}

StepFacts QuantizeStep::facts() const {
  StepFacts facts{"quantizer", "quantizing " + x_.name, {x_.wide()}, {x_.name}};
  (x_.problem.static_scale ? facts.reads : facts.writes).push_back(x_.scale());
  facts.op = "quantize";
  facts.aliases = {{"input", x_.wide()}, {"quantized", x_.name}, {"scale", x_.scale()}};
  facts.fields = {{"granularity", std::string(name_of(x_.problem.granularity))}};
  if (x_.problem.granularity == Granularity::group)
    facts.fields.emplace_back("group_size", int64_t{x_.problem.group_size});
  return facts;
}

std::vector<StepOffer> QuantizeStep::own_offers(const LaunchOptions& options) const {
  return converter_offers(quantize_offers(x_.problem, options.device), quantize_launch, x_, x_.wide(),
                          options);
}

void QuantizeStep::poison(Backend& backend, const Tensors& tensors) const {
  poison_quantized(backend, x_.problem, x_.buffers(tensors));
}

// A static scale is among the inputs, which are known to be as they were filled.
Step::Judge QuantizeStep::judge(Backend& backend, const Tensors& tensors) const {
  return [this, &backend, input = tensors[x_.wide()], result = x_.scaled(tensors)](const Origin& origin) {
    return judge_quantize(backend, input, result, claim_for(origin));
  };
}

QuantizeClaim QuantizeStep::claim_for(const Origin& origin) const {
  QuantizeClaim claim = quantize_claim(spec_, x_.problem, is_result_);
  if (origin.is_foreign) claim.required = origin.loosest(Match::bounded);
  // A case that names no recipe leaves the choice to the kernel, unless bits are required.
  if (claim.required == Match::bounded && claim.recipe == Recipe::standard) claim.recipe.reset();
  return claim;
}

void QuantizeStep::save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const {
  dump.add("input", tensors[x_.wide()]);
  save_quantized(dump, x_, tensors);
  save_quantize_claim(dump, x_.problem, claim_for(origin));
}

Verdict QuantizeStep::predict(int /*sm*/) const { return predict_tensor(spec_, x_, is_result_); }

std::vector<StepOffer> converter_offers(const std::vector<Offer<QuantizeVariant>>& catalog,
                                        decltype(&quantize_launch) launch, const Fp8Operand& x,
                                        const std::string& wide, const LaunchOptions& options) {
  std::vector<StepOffer> offers;
  offers.reserve(catalog.size());
  for (const Offer<QuantizeVariant>& offer : catalog) {
    const auto bind = [=](const Tensors& tensors, void* workspace) {
      return launch(offer.variant, x.problem,
                    {tensors.data(wide), tensors.data(x.name), tensors.data(x.scale()), workspace}, options);
    };
    offers.push_back({.variant = offer.variant.name,
                      .refusal = offer.refusal,
                      .workspace_bytes = offer.variant.workspace_bytes,
                      .bind = bind});
  }
  return offers;
}

void save_quantized(DumpWriter& dump, const Fp8Operand& x, const Tensors& tensors) {
  dump.add("quantized", tensors[x.name]);
  dump.add("scale", tensors[x.scale()]);
  dump.claim("match", name_of(Match::exact));
  dump.claim("granularity", name_of(x.problem.granularity));
}

void save_quantize_claim(DumpWriter& dump, const QuantizeProblem& problem, const QuantizeClaim& claim) {
  dump.claim("match", name_of(claim.required));
  if (claim.recipe) dump.claim("recipe", name_of(*claim.recipe));
  dump.claim("scale", problem.static_scale ? "static" : "dynamic");
  dump.claim("scale_format", name_of(problem.scale_format));
}

Verdict predict_tensor(const Case& spec, const Fp8Operand& x, bool is_result) {
  CaseData data(spec, /*as_layer=*/false);
  return data.with_notes(predict_round_trip(spec, x.problem, is_result, data.wide_weights()));
}

}  // namespace fp8bench
