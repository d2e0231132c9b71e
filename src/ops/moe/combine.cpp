#include "numerics/judge/diagnosis.hpp"
#include "ops/moe/steps.hpp"

namespace fp8bench {

CombineStep::CombineStep(Pipeline& pipeline, const Case& spec, std::string results)
    : problem_{routing_problem(spec), spec.dtype, spec.k, spec.k + spec.row_padding,
               product_of(spec).aligned()},
      results_(std::move(results)) {
  add_output(pipeline, spec, spec.k);
}

CombineStep CombineStep::reading_places_early() const {
  CombineStep step = *this;
  step.problem_.reads_places_early = true;
  return step;
}

StepFacts CombineStep::facts() const {
  return {"weighted sum", "the weighted sum", {results_, "places"}, {"out"}};
}

std::vector<StepOffer> CombineStep::own_offers(const LaunchOptions& options) const {
  const Offer<QuantizeVariant> offer = combine_offer(problem_);
  const auto bind = [=, problem = problem_, results = results_](const Tensors& tensors, void* /*workspace*/) {
    return combine_launch(
        problem, {tensors.data(results), tensors.data<std::int32_t>("places"), tensors.data("out")}, options);
  };
  return {{.variant = offer.variant.name, .refusal = offer.refusal, .bind = bind}};
}

Step::Judge CombineStep::judge(Backend& backend, const Tensors& tensors) const {
  return [this, &backend, tensors](const Claim& /*claim*/) {
    const Matrix& out = tensors["out"];
    const Routes routes{
        .top_k = problem_.routing.top_k,
        .places = fetch<std::int32_t>(backend, tensors["places"].data, problem_.routing.picks())};
    const OwnedMatrix expected = allocate_matrix(backend, out.type, out.rows, out.columns);
    combine(backend, tensors[results_], routes, /*weighted=*/false, out.type, expected.view);
    Verdict verdict{.accuracy = Accuracy{.match = Match::exact, .checked = out.size()}};
    require_right(verdict, backend, same_values(expected.view, out, true), "elements");
    return verdict;
  };
}

}  // namespace fp8bench
