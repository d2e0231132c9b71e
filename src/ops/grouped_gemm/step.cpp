#include <algorithm>

#include "core/names.hpp"
#include "core/routing.hpp"
#include "kernels/grouped/catalog.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "reference/predict.hpp"
#include "reference/slices.hpp"

namespace fp8bench {
namespace {

Case with_rows(Case spec, int64_t rows) {
  spec.m = rows;
  return spec;
}

ExpertRows rows_of_x(const Case& spec, const std::vector<int64_t>& counts) {
  const Mixture& mixture = spec.mixture;
  const Case padded = with_rows(spec, rows_with_padding(mixture.layout, counts));
  const double mean_rows = static_cast<double>(spec.m) * mixture.top_k / mixture.experts;
  return {{"x", x_problem(padded)},
          {gemm_problem(padded), mixture.local_experts(), mixture.layout, mean_rows}};
}

}  // namespace

GroupedStep::GroupedStep(Pipeline& pipeline, const Case& spec)
    : spec_(spec), counts_(expert_counts(spec)), x_(rows_of_x(spec, counts_)), w_("w", spec) {
  const ExpertLayout layout = problem().layout;
  const std::vector<std::int32_t> values = encode_counts(layout, counts_);
  runs_ = decode_counts(layout, values, problem().experts, problem().gemm.m);
  x_.add_to(pipeline, spec, runs_);
  w_.add_to(pipeline, spec);
  const auto fill = [values, name = counts_name(layout)](Backend& backend, const Tensors& tensors,
                                                         auto& /*notes*/) {
    if (!values.empty()) backend.copy(tensors.data(name), values.data(), values.size() * sizeof values[0]);
  };
  pipeline.tensors.push_back({.name = counts_name(layout),
                              .shape = dense_matrix(nullptr, Element::int32, 1, std::ssize(values)),
                              .fill = fill,
                              .is_vector = true});
  add_output(pipeline, with_rows(spec, problem().gemm.m), spec.n);
  if (layout == ExpertLayout::masked) pipeline.tensor("out").batches = problem().experts;
}

GroupedStep GroupedStep::unquantized(Pipeline& pipeline) const {
  GroupedStep step = *this;
  step.wide_operands_ = half_type(spec_);
  for (const Fp8Operand* operand : {&x_.operand, &w_.operand}) add_half(pipeline, spec_, *operand);
  return step;
}

GroupedInputs GroupedStep::inputs(const std::vector<ExpertRun>& runs, const Tensors& tensors) const {
  GroupedInputs inputs{runs};
  for (const ExpertRun& run : runs) {
    inputs.x.push_back(wide_operands_
                           ? ExpertOperand{{rows_of(tensors[x_.operand.half()], run.first, run.rows)}}
                           : x_.of(run, tensors));
  }
  for (int expert = 0; expert < w_.experts; ++expert) {
    inputs.w.push_back(wide_operands_
                           ? ExpertOperand{{slab_of(tensors[w_.operand.half()], expert, w_.experts)}}
                           : w_.of(expert, tensors));
  }
  return inputs;
}

// The padding, and the weights of the experts that have no row.
double GroupedStep::idle_bytes() const {
  const auto bytes = [&](const Fp8Operand& operand, int64_t rows) {
    const auto values = static_cast<double>(rows * spec_.k);
    if (wide_operands_) return values * bytes_of(*wide_operands_);
    const ScaleShape scales = scale_shape(operand.problem.granularity, rows, spec_.k, kBlockSize);
    return values + static_cast<double>(scales.rows * scales.columns) * sizeof(float);
  };
  const ExpertLoad load = load_of(counts_);
  const int64_t rows = problem().gemm.m;
  return bytes(x_.operand, rows) - bytes(x_.operand, load.rows) +
         static_cast<double>((rows - load.rows) * spec_.n) * bytes_of(spec_.dtype) +
         static_cast<double>(w_.experts - load.active_experts) * bytes(w_.operand, spec_.n);
}

StepFacts GroupedStep::facts() const {
  StepFacts facts{
      .kernel = "grouped GEMM",
      .doing = "multiplying",
      .reads = {x_.operand.name, w_.operand.name, x_.operand.scale(), w_.operand.scale()},
      .writes = {"out"},
      .flop = 2 * static_cast<double>(load_of(counts_).rows * spec_.n) * static_cast<double>(spec_.k),
      .fp8 = !wide_operands_,
      .op = "grouped_gemm",
      .idle_bytes = idle_bytes()};
  if (wide_operands_) facts.reads = {x_.operand.half(), w_.operand.half()};
  facts.reads.push_back(counts_name(problem().layout));
  return facts;
}

std::vector<StepOffer> GroupedStep::own_offers(const LaunchOptions& options) const {
  std::vector<StepOffer> offers;
  for (const Offer<GroupedVariant>& offer : grouped_offers(problem(), options.device)) {
    const auto bind = [=, problem = problem(), x = x_.operand, w = w_.operand](const Tensors& tensors,
                                                                               void* workspace) {
      const GemmBuffers gemm{.x = tensors.data(x.name),
                             .w = tensors.data(w.name),
                             .x_scales = tensors.data<float>(x.scale()),
                             .w_scales = tensors.data<float>(w.scale()),
                             .out = tensors.data("out")};
      return grouped_launch(offer.variant, problem,
                            {gemm, tensors.data<std::int32_t>(counts_name(problem.layout)), workspace},
                            options);
    };
    offers.push_back({.variant = offer.variant.name,
                      .refusal = offer.refusal,
                      .arithmetic = offer.variant.arithmetic,
                      .workspace_bytes = offer.variant.workspace_bytes,
                      .bind = bind});
  }
  return offers;
}

Step::Judge GroupedStep::judge(Backend& backend, const Tensors& tensors) const {
  const Matrix& counts = tensors[counts_name(problem().layout)];
  std::vector<std::int32_t> values(counts.size());
  if (!values.empty()) backend.copy(values.data(), counts.data, values.size() * sizeof values[0]);
  const auto runs = decode_counts(problem().layout, values, problem().experts, problem().gemm.m);
  return [this, out = tensors["out"],
          judge = std::make_shared<GroupedJudge>(backend, inputs(runs, tensors))](const Origin& origin) {
    return judge->judge(out, claim_of(spec_, origin, wide_operands_.has_value()));
  };
}

void GroupedStep::save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const {
  if (wide_operands_) return;
  const bool masked = problem().layout == ExpertLayout::masked;
  std::vector<Matrix> w, w_scales, x, x_scales, out;
  for (int expert = 0; expert < w_.experts; ++expert) {
    const ScaledMatrix weights = w_.of(expert, tensors).quantized;
    w.push_back(weights.values);
    w_scales.push_back(weights.scales);
    if (!masked) continue;
    const ScaledMatrix rows =
        x_.of({expert, expert * problem().capacity(), problem().capacity()}, tensors).quantized;
    x.push_back(rows.values);
    x_scales.push_back(rows.scales);
    out.push_back(slab_of(tensors["out"], expert, w_.experts));
  }
  dump.add("w", w);
  dump.add("w_scale", w_scales);
  masked ? dump.add("x", x) : dump.add("x", tensors[x_name()]);
  masked ? dump.add("out", out) : dump.add("out", tensors["out"]);
  masked&& spec_.granularity != Granularity::tensor ? dump.add("x_scale", x_scales)
                                                    : dump.add("x_scale", tensors[x_.operand.scale()]);
  const Matrix& counts = tensors[counts_name(problem().layout)];
  dump.add(counts_name(problem().layout), counts).shape = {counts.size()};
  save_product_claims(dump, spec_, origin);
}

Verdict GroupedStep::predict(int sm) const {
  const Case busiest = with_rows(spec_, load_of(counts_).most_rows);
  Verdict verdict = predict_gemm(busiest, x_problem(busiest), w_.operand.problem, sm);
  verdict.notes.emplace_back("predicted from the busiest expert");
  return verdict;
}

}  // namespace fp8bench
