#include <utility>

#include "base/core/names.hpp"
#include "formats/weights/case_data.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/judge/training.hpp"
#include "numerics/model/slices.hpp"
#include "numerics/sample/sample.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {

QuantizeStep::QuantizeStep(Pipeline& pipeline, const Case& spec, Fp8Operand x, Use use)
    : spec_(spec), x_(std::move(x)), is_result_(use == Use::output) {
  add_operand(pipeline, spec, x_, use);
  if (x_.problem.records_amax)
    pipeline.tensors.push_back({"amax", operand_of(Element::fp32, 1, 1), use, "the amax"});
}

StepFacts QuantizeStep::facts() const {
  StepFacts facts{"quantizer", "quantizing " + x_.name, {x_.wide()}, {x_.name}};
  (x_.problem.static_scale ? facts.reads : facts.writes).push_back(x_.scale());
  if (x_.problem.records_amax) facts.writes.emplace_back("amax");
  facts.op = "quantize";
  facts.aliases = {{"input", x_.wide()}, {"quantized", x_.name}, {"scale", x_.scale()}};
  const Scaling& scaling = x_.problem.fp8.scaling;
  facts.fields = {{"granularity", std::string(name_of(granularity_of(x_.problem.fp8)))}};
  if (scaling.is_group()) facts.fields.emplace_back("group_size", scaling.columns);
  return facts;
}

std::vector<StepOffer> QuantizeStep::own_offers(const LaunchOptions& options) const {
  return converter_offers(quantize_offers(x_.problem, options.device), quantize_launch, x_, x_.wide(),
                          options);
}

void QuantizeStep::poison(Backend& backend, const Tensors& tensors) const {
  poison_quantized(backend, x_.problem, x_.buffers(tensors));
}

Step::Judge QuantizeStep::judge(Backend& backend, const Tensors& tensors) const {
  return [&backend, tensors, input = tensors[x_.wide()], result = x_.scaled(tensors)](const Claim& known) {
    const Claim claim = with_scale_ub(known, backend, tensors.find("scale_ub"));
    Verdict verdict = judge_quantize(backend, input, result, claim);
    if (verdict.status == Status::pass && tensors.has("quantized_t")) {
      add_second_copy(verdict, judge_quantize(backend, transposed(input),
                                              tensors.scaled("quantized_t", "scale_t"), claim));
    }
    if (verdict.status == Status::pass && tensors.has("amax"))
      judge_recorded_amax(verdict, backend, input, tensors["amax"]);
    return verdict;
  };
}

Claim QuantizeStep::claim(Claim known) const {
  if (!known.is_foreign()) known.required = Match::exact;
  Claim claim = claim_of_quantized(std::move(known), spec_, x_, is_result_);
  const bool scale_is_ours = !x_.problem.static_scale || spec_.scale_source != ScaleSource::given;
  // MXFP8's other rules may choose another scale than the one that the data was made for.
  if (is_result_ && spec_.data == Data::representable && !spec_.weights && scale_is_ours &&
      !is_mx_rule(x_.problem.recipe))
    claim.representable = data_source(spec_, Input::x, x_.problem);
  return claim;
}

Sample QuantizeStep::sample(const TensorCore& /*core*/) const {
  const auto small = std::make_shared<QuantizeStep>(*this);
  Sample sample = sample_of_quantized(spec_, small->x_);
  sample.step = small;
  return sample;
}

std::vector<StepOffer> converter_offers(const std::vector<Offer<QuantizeVariant>>& catalog,
                                        decltype(&quantize_launch) launch, const Fp8Operand& x,
                                        const std::string& wide, const LaunchOptions& options) {
  std::vector<StepOffer> offers;
  offers.reserve(catalog.size());
  for (const Offer<QuantizeVariant>& offer : catalog) {
    const auto bind = [=](const Tensors& tensors, void* workspace) {
      QuantizeBuffers buffers = x.buffers(tensors);
      buffers.wide = tensors.data(wide);
      buffers.workspace = workspace;
      return launch(offer.variant, x.problem, buffers, options);
    };
    offers.push_back({.variant = offer.variant.name,
                      .refusal = offer.refusal,
                      .workspace_bytes = offer.variant.workspace_bytes,
                      .bind = bind});
  }
  return offers;
}

Claim with_scale_ub(Claim claim, Backend& backend, const std::optional<Matrix>& scale_ub) {
  if (scale_ub) claim.scale_ub = only_value(backend, *scale_ub);
  return claim;
}

Claim claim_of_quantized(Claim known, const Case& spec, const Fp8Operand& x, bool is_result) {
  Claim claim = with_case(std::move(known), spec);
  claim.granularity = granularity_of(x.problem.fp8);
  // A static scale is among the inputs, which are known to be as they were filled, so its value is not
  // claimed.
  claim.scale = {x.problem.static_scale ? ScaleSource::calibrated : ScaleSource::dynamic};
  if (!is_result) claim.tolerance.reset();
  return claim;
}

Sample sample_of_quantized(const Case& spec, Fp8Operand& x) {
  CaseData data(spec, /*as_layer=*/false);
  const OperandSample rows = sample_tensor(spec, x.problem, data.wide_weights());
  Sample sample{.backend = rows.backend, .parts = rows.parts, .notes = data.notes()};
  x.problem = rows.x.problem;
  x.bind(sample.tensors, rows.x);
  return sample;
}

}  // namespace fp8bench
