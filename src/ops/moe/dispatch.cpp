#include <fmt/format.h>

#include <numeric>
#include <random>

#include "base/core/routing.hpp"
#include "numerics/judge/diagnosis.hpp"
#include "numerics/model/slices.hpp"
#include "ops/moe/steps.hpp"

namespace fp8bench {
namespace {

// As a router's: positive, of unequal sizes, and adding up to 1 for each token. A lone pick keeps a share of
// that.
std::vector<float> router_weights(const Case& spec) {
  std::mt19937_64 random(~spec.seed);
  const int top_k = spec.mixture.top_k;
  std::vector<float> weights(spec.m * top_k);
  for (float& weight : weights) weight = 0.25F + 0.75F * static_cast<float>(random() >> 40) * 0x1p-24F;
  for (auto first = weights.begin(); first != weights.end() && top_k > 1; first += top_k) {
    const float sum = std::accumulate(first, first + top_k, 0.0F);
    std::for_each(first, first + top_k, [&](float& weight) { weight /= sum; });
  }
  return weights;
}

template <class T>
void require_equal(Verdict& verdict, Backend& backend, const Tensors& tensors, const std::string& name,
                   const std::vector<T>& expected) {
  const std::vector<T> found = fetch<T>(backend, tensors[name].data, std::ssize(expected));
  const auto index = std::ranges::mismatch(expected, found).in1 - expected.begin();
  verdict.accuracy->checked += std::ssize(expected);
  if (index == std::ssize(expected)) return;
  verdict.accuracy->match = Match::none;
  ++verdict.accuracy->mismatches;
  fail(verdict, fmt::format("{}[{}] is {}, not {}", name, index, found[index], expected[index]));
}

}  // namespace

RoutingProblem routing_problem(const Case& spec) {
  return {spec.m, spec.mixture.top_k, spec.mixture.local_experts()};
}

DispatchStep::DispatchStep(Pipeline& pipeline, const Case& spec, Fp8Operand tokens)
    : routing_(routing_problem(spec)), tokens_(std::move(tokens)) {
  if (spec.bias && spec.fusion.router_weight == RouterWeight::input)
    refusal_ = "with the router's weight on the input, only a plug-in's whole `moe` can add biases";
  Case of_rows = spec;
  of_rows.m = routing_.capacity();
  rows_ = {"rows", x_problem(of_rows)};
  rows_.problem.static_scale = false;  // even such a scale is copied

  const auto add_input = [&](const std::string& name, Element type, auto values_of) {
    const auto fill = [=](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
      const auto values = values_of(spec);
      backend.copy(tensors.data(name), values.data(), values.size() * sizeof values[0]);
    };
    pipeline.tensors.push_back(
        {.name = name, .operand = operand_of(type, spec.m, routing_.top_k), .fill = fill});
  };
  add_input("topk_ids", Element::int32, token_picks);
  add_input("topk_weights", Element::fp32, router_weights);
  const auto add_result = [&](const std::string& name, Element type, int64_t count,
                              const std::string& title) {
    pipeline.tensors.push_back({.name = name,
                                .operand = operand_of(type, 1, count),
                                .use = Use::intermediate,
                                .title = title,
                                .rank = 1});
  };
  add_result("places", Element::int32, routing_.picks(), "the picks' places");
  add_result("offsets", Element::int32, routing_.experts, "the offsets");
  add_result("row_weights", Element::fp32, routing_.capacity(), "the rows' weights");
  add_result("row_tokens", Element::int32, routing_.capacity(), "the rows' tokens");
  add_written(pipeline, spec, rows_, Use::intermediate);
}

StepFacts DispatchStep::facts() const {
  return {"sort and gather",
          "sorting and gathering",
          {"topk_ids", "topk_weights", tokens_.name, tokens_.scale()},
          {"places", "offsets", "row_weights", "row_tokens", rows_.name, rows_.scale()}};
}

DispatchBuffers DispatchStep::buffers(const Tensors& tensors, void* workspace) const {
  return {.ids = tensors.data<std::int32_t>("topk_ids"),
          .weights = tensors.data<float>("topk_weights"),
          .places = tensors.data<std::int32_t>("places"),
          .offsets = tensors.data<std::int32_t>("offsets"),
          .tokens = tokens_.buffers(tensors),
          .rows = tensors.data(rows_.name),
          .row_scales = tensors.data<float>(rows_.scale()),
          .row_weights = tensors.data<float>("row_weights"),
          .row_tokens = tensors.data<std::int32_t>("row_tokens"),
          .workspace = workspace};
}

StepOffer DispatchStep::offer_for(const DispatchProblem& problem, const LaunchOptions& options) const {
  const Offer<QuantizeVariant> offer = dispatch_offer(problem, options.device);
  return {.variant = offer.variant.name,
          .refusal = refusal_.empty() ? offer.refusal : refusal_,
          .workspace_bytes = offer.variant.workspace_bytes,
          .bind = [=, step = *this](const Tensors& tensors, void* workspace) {
            return dispatch_launch(problem, step.buffers(tensors, workspace), options);
          }};
}

Step::Judge DispatchStep::judge(Backend& backend, const Tensors& tensors) const {
  return [this, &backend, tensors](const Claim& /*claim*/) {
    const Routes routes =
        sort_picks(fetch_picks(backend, tensors["topk_ids"], tensors["topk_weights"]), routing_.experts);
    Verdict verdict{.accuracy = Accuracy{.match = Match::exact}};
    require_equal(verdict, backend, tensors, "offsets", routes.offsets);
    require_equal(verdict, backend, tensors, "places", routes.places);
    require_equal(verdict, backend, tensors, "row_weights", routes.weights);
    require_equal(verdict, backend, tensors, "row_tokens", routes.tokens);
    const OwnedScaledMatrix expected = gather(backend, tokens_.scaled(tensors), routes);
    const ScaledMatrix found = rows_of(rows_.scaled(tensors), 0, routes.rows());
    require_right(verdict, backend, same_values(expected.view.values, found.values, true), "FP8 values");
    require_right(verdict, backend, same_values(expected.view.scales, found.scales, true), "scales");
    verdict.accuracy->checked += found.values.size();
    return verdict;
  };
}

}  // namespace fp8bench
