// A quantizer that also, or only, writes the FP8 form of its input's transpose.
#include <fmt/format.h>

#include <utility>

#include "formats/weights/case_data.hpp"
#include "kernels/cast/catalog.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/model/slices.hpp"
#include "numerics/sample/sample.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

Case of_transpose(Case spec) {
  std::swap(spec.m, spec.k);
  return spec;
}

// The part of the generated input that a prediction takes. It keeps the columns long, as those share scales.
OwnedMatrix generated_part(const Case& spec, const Fp8Operand& x) {
  constexpr int64_t kMostElements = int64_t{1} << 20;
  const int64_t rows = spec.sample ? std::min(spec.m, kMostElements / kScaleBlock) : spec.m;
  const int64_t columns = spec.sample ? std::min(spec.k, kMostElements / std::max<int64_t>(rows, 1)) : spec.k;
  OwnedMatrix part = allocate_matrix(host_backend(), element_of(spec.dtype), rows, columns);
  generate(host_backend(), x.generated(spec), part.view);
  return part;
}

}  // namespace

CastStep::CastStep(Pipeline& pipeline, const Case& spec, const Fp8Operand& x)
    : QuantizeStep(pipeline, spec, x, Use::output),
      turned_{x.name + "_t", tensor_problem(of_transpose(spec))} {
  add_written(pipeline, spec, turned_, Use::output);
  if (shares_scale()) pipeline.tensors.pop_back();
}

StepFacts CastStep::facts() const {
  StepFacts facts = QuantizeStep::facts();
  if (writes_plain()) {
    facts.aliases.insert({{"quantized_t", turned_.name}, {"scale_t", turned_.scale()}});
  } else {
    std::erase(facts.writes, x().name);
    if (!shares_scale()) std::erase(facts.writes, x().scale());
    facts.aliases["quantized"] = turned_.name;
    facts.aliases["scale"] = turned_scale();
  }
  facts.writes.push_back(turned_.name);
  if (!shares_scale()) facts.writes.push_back(turned_.scale());
  return facts;
}

std::vector<StepOffer> CastStep::own_offers(const LaunchOptions& options) const {
  const CastProblem problem{x().problem, turned_.problem.fp8, writes_plain()};
  const Offer<QuantizeVariant> offer = cast_offers(problem, options.device).front();
  const auto bind = [=, step = *this](const Tensors& tensors, void* workspace) {
    CastBuffers buffers{step.x().buffers(tensors), tensors.data(step.turned_.name),
                        tensors.data(step.turned_scale())};
    buffers.plain.workspace = workspace;
    return cast_launch(problem, buffers, options);
  };
  return {{.variant = offer.variant.name,
           .refusal = offer.refusal,
           .workspace_bytes = offer.variant.workspace_bytes,
           .bind = bind}};
}

void CastStep::poison(Backend& backend, const Tensors& tensors) const {
  if (writes_plain()) QuantizeStep::poison(backend, tensors);
  poison_quantized(backend, turned_.problem, transposed(tensors[x().wide()]),
                   tensors.scaled(turned_.name, turned_scale()));
}

// The tensors get the names that they have in a file.
Step::Judge CastStep::judge(Backend& backend, const Tensors& tensors) const {
  Tensors renamed = tensors;
  renamed.bound[writes_plain() ? "quantized_t" : x().name] = tensors.bound.at(turned_.name);
  renamed.bound[writes_plain() ? "scale_t" : x().scale()] = tensors.bound.at(turned_scale());
  if (!writes_plain()) renamed.bind(x().wide(), transposed(tensors[x().wide()]));
  return QuantizeStep::judge(backend, renamed);
}

Claim CastStep::claim(Claim known) const {
  Claim claim = QuantizeStep::claim(std::move(known));
  claim.transpose = spec().transpose;
  claim.representable.reset();  // such data is made for the groups of the rows
  return claim;
}

// The errors are those of the first copy.
Sample CastStep::sample(const TensorCore& core) const {
  if (writes_plain()) return QuantizeStep::sample(core);
  CaseData data(spec(), /*as_layer=*/false);
  const std::optional<Matrix> real = data.wide_weights();
  const OwnedMatrix generated = real ? OwnedMatrix{} : generated_part(spec(), x());
  const Matrix input = transposed(real.value_or(generated.view));
  Case part = spec();
  part.m = input.rows;
  part.k = input.columns;
  part.data = Data::normal;
  const OperandSample rows = sample_tensor(part, turned_.problem, input);
  const Fp8Operand small{x().name, rows.x.problem};
  Pipeline unused;
  Sample sample{.step = std::make_shared<QuantizeStep>(unused, part, small, Use::output),
                .backend = rows.backend,
                .parts = rows.parts,
                .notes = data.notes()};
  if (input.size() < spec().m * spec().k)
    sample.parts = {fmt::format("a sample of {} x {} elements", input.columns, input.rows)};
  small.bind(sample.tensors, rows.x);
  return sample;
}

}  // namespace fp8bench
