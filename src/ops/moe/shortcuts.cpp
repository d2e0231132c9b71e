// Few tokens get the whole layer in one launch. Many get a chain in which the first GEMM gathers its own
// rows.
#include "kernels/moe/catalog.hpp"
#include "ops/moe/steps.hpp"

namespace fp8bench {
namespace {

// For a step whose results a later step's launch writes.
StepOffer written_later(std::optional<GemmArithmetic> arithmetic = {}) {
  return deferred({.arithmetic = arithmetic});
}

std::optional<Shortcuts> in_one_launch(const MoeSteps& steps, const DispatchProblem& dispatch,
                                       const LaunchOptions& options) {
  const MoeProblem problem{dispatch, steps.gate_up->grouped(), steps.swiglu->problem(), steps.down->grouped(),
                           steps.combine->problem()};
  const Offer<MoeVariant> offer = moe_offer(problem, options.device);
  if (!offer.refusal.empty() || !one_launch_pays(problem)) return std::nullopt;
  const auto bind = [=](const Tensors& tensors, void* workspace) {
    return moe_launch(problem,
                      {steps.dispatch->tokens().buffers(tensors), steps.gate_up->buffers(tensors),
                       steps.swiglu->buffers(tensors, nullptr), steps.down->buffers(tensors),
                       steps.combine->buffers(tensors), workspace},
                      options);
  };
  return Shortcuts{
      {steps.dispatch.get(), deferred(steps.dispatch->own_offers(options).front())},
      {steps.gate_up.get(), written_later(offer.variant.gate_up)},
      {steps.swiglu.get(), written_later()},
      {steps.down.get(), written_later(offer.variant.down)},
      {steps.combine.get(),
       {.variant = offer.variant.name, .workspace_bytes = offer.variant.workspace_bytes, .bind = bind}}};
}

Shortcuts in_a_chain(const MoeSteps& steps, DispatchProblem dispatch, const LaunchOptions& options) {
  // The first GEMM waits for the counts, and no later kernel starts before it has.
  Shortcuts shortcuts{
      {steps.swiglu.get(), steps.swiglu->bridging_offer(options)},
      {steps.down.get(), steps.down->reading_w_early().own_offers(options).front()},
      {steps.combine.get(), steps.combine->reading_places_early().own_offers(options).front()}};
  GroupedStep gate_up = steps.gate_up->gathering(steps.dispatch->tokens().name);
  dispatch.copies_values = false;
  dispatch.copies_values = !dispatch_offer(dispatch, options.device).refusal.empty() ||
                           !gate_up.own_offers(options).front().refusal.empty() ||
                           !gathering_pays(gate_up.grouped(), options.device);
  StepOffer& sending = shortcuts[steps.dispatch.get()] = steps.dispatch->offer_for(dispatch, options);
  if (dispatch.copies_values) {
    gate_up = *steps.gate_up;
  } else {
    sending.collect = steps.dispatch->own_offers(options).front().bind;  // the rows, for the judges
    shortcuts[steps.gate_up.get()] = gate_up.own_offers(options).front();
  }
  fuse_swiglu(shortcuts, *steps.gate_up, gate_up.grouped(), gate_up.grouped_buffers(), steps.swiglu, options);
  return shortcuts;
}

}  // namespace

Shortcuts moe_shortcuts(const MoeSteps& steps, const LaunchOptions& options) {
  if (!steps.dispatch->own_offers(options).front().refusal.empty()) return {};
  DispatchProblem dispatch = steps.dispatch->problem();
  dispatch.quantizes = true;
  dispatch.quantizes = dispatch_offer(dispatch, options.device).refusal.empty();
  std::optional<Shortcuts> shortcuts = in_one_launch(steps, dispatch, options);
  if (!shortcuts) shortcuts = in_a_chain(steps, dispatch, options);
  if (dispatch.quantizes)
    (*shortcuts)[steps.quantize.get()] = deferred(steps.quantize->own_offers(options).front());
  return *shortcuts;
}

}  // namespace fp8bench
