#include "base/core/routing.hpp"
#include "ops/grouped_gemm/grouped.hpp"
#include "ops/grouped_gemm/layouts.hpp"

namespace fp8bench {
namespace {

// As engines hold them, block scales have no padding.
Fp8Operand for_each_expert(Fp8Operand w, int experts) {
  if (!w.problem.fp8.is_mx()) w.problem.fp8.scale_strides = {w.problem.fp8.grid().columns};
  return batched(w, experts);
}

ProductKind grouped_kind(const Case& spec, const Operand& x) {
  const ExpertLayout layout = spec.mixture.layout;
  const std::vector<std::int32_t> counts = encode_counts(layout, expert_counts(spec));
  return {"grouped_gemm", "grouped GEMM", "expert",
          decode_counts(layout, counts, spec.mixture.local_experts(), x.batches * x.rows),
          counts_name(layout)};
}

}  // namespace

GroupedStep::GroupedStep(Pipeline& pipeline, const Case& spec, const Fp8Operand& x, const Fp8Operand& one_w,
                         Link link)
    : GemmStep(pipeline, spec, x, for_each_expert(one_w, spec.mixture.local_experts()), std::move(link),
               grouped_kind(spec, x.problem.fp8)),
      grouped_{problem(), spec.mixture.layout,
               static_cast<double>(spec.m) * spec.mixture.top_k / spec.mixture.experts} {}

GroupedStep GroupedStep::reading_w_early() const {
  GroupedStep step = *this;
  step.grouped_.reads_w_early = true;
  return step;
}

GroupedStep GroupedStep::gathering(const std::string& tokens) const {
  GroupedStep step = *this;
  step.grouped_.gathers = true;
  step.tokens_ = tokens;
  return step;
}

BindProduct GroupedStep::grouped_buffers() const {
  return [step = *this](const Tensors& tensors, void* workspace) {
    GroupedBuffers buffers{step.buffers(tensors), tensors.data<std::int32_t>(step.kind().counts), workspace,
                           tensors.data<std::int32_t>("row_tokens")};
    if (step.grouped_.gathers) buffers.gemm.x = tensors.data(step.tokens_);
    return buffers;
  };
}

std::vector<StepOffer> GroupedStep::own_offers(const LaunchOptions& options) const {
  return grouped_step_offers(grouped_buffers(), w(), grouped_, options);
}

std::vector<ExpertRun> GroupedStep::runs(Backend& backend, const Tensors& tensors) const {
  const Matrix counts = tensors[kind().counts];
  return decode_counts(grouped_.layout, fetch<std::int32_t>(backend, counts.data, counts.size()),
                       grouped_.experts(), tensors[link().result].rows);
}

BindProduct without_counts(const GemmStep& step) {
  return [step](const Tensors& tensors, void* workspace) {
    return GroupedBuffers{step.buffers(tensors), nullptr, workspace};
  };
}

std::vector<StepOffer> grouped_step_offers(const BindProduct& buffers, const Fp8Operand& w,
                                           const GroupedProblem& problem, const LaunchOptions& options) {
  std::vector<StepOffer> offers;
  for (const Offer<GroupedVariant>& offer : grouped_offers(problem, options.device)) {
    const auto bind = [=](const Tensors& tensors, void* workspace) {
      GroupedBuffers bound = buffers(tensors, workspace);
      take_prepared_weights(bound.gemm, offer.variant.arithmetic, w, tensors);
      return grouped_launch(offer.variant, problem, bound, options);
    };
    offers.push_back({.variant = offer.variant.name,
                      .refusal = offer.refusal,
                      .arithmetic = offer.variant.arithmetic,
                      .workspace_bytes = offer.variant.workspace_bytes,
                      .bind = bind});
  }
  return offers;
}

}  // namespace fp8bench
