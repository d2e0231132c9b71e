#include "numerics/backend/jobs.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "ops/moe/steps.hpp"

namespace fp8bench {

CombineStep::CombineStep(Pipeline& pipeline, const Case& spec, std::string results)
    : problem_{routing_problem(spec), spec.dtype, spec.k, spec.k + spec.row_padding,
               product_of(spec).aligned()},
      results_(std::move(results)) {
  problem_.bias = spec.bias;
  add_output(pipeline, spec, spec.k);
}

CombineStep CombineStep::reading_places_early() const {
  CombineStep step = *this;
  step.problem_.reads_places_early = true;
  return step;
}

StepFacts CombineStep::facts() const {
  StepFacts facts{"weighted sum", "the weighted sum", {results_, "places"}, {"out"}};
  if (problem_.bias) facts.reads.insert(facts.reads.end(), {kDownBias, "topk_ids", "topk_weights"});
  return facts;
}

CombineBuffers CombineStep::buffers(const Tensors& tensors) const {
  return {.results = tensors.data(results_),
          .places = tensors.data<std::int32_t>("places"),
          .out = tensors.data("out"),
          .bias = tensors.data(kDownBias),
          .ids = tensors.data<std::int32_t>("topk_ids"),
          .weights = tensors.data<float>("topk_weights")};
}

std::vector<StepOffer> CombineStep::own_offers(const LaunchOptions& options) const {
  const Offer<QuantizeVariant> offer = combine_offer(problem_);
  const auto bind = [=, step = *this](const Tensors& tensors, void* /*workspace*/) {
    return combine_launch(step.problem_, step.buffers(tensors), options);
  };
  return {{.variant = offer.variant.name, .refusal = offer.refusal, .bind = bind}};
}

Step::Judge CombineStep::judge(Backend& backend, const Tensors& tensors) const {
  return [this, &backend, tensors](const Claim& /*claim*/) {
    const Matrix& out = tensors["out"];
    const CombineBuffers from = buffers(tensors);
    const OwnedMatrix expected = allocate_matrix(backend, out.type, out.rows, out.columns);
    backend.run({CombineJob{.results = tensors[results_],
                            .places = from.places,
                            .top_k = problem_.routing.top_k,
                            .rounded_to = out.type,
                            .to = expected.view,
                            .biases = {tensors.find(kDownBias).value_or(Matrix{}), from.ids, from.weights}}});
    Verdict verdict{.accuracy = Accuracy{.match = Match::exact, .checked = out.size()}};
    require_right(verdict, backend, same_values(expected.view, out, true), "elements");
    return verdict;
  };
}

}  // namespace fp8bench
