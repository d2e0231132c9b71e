// Whole layers' verdicts and dumps.
#include "ops/layer/layer.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/core/names.hpp"
#include "bench/runner/chain.hpp"
#include "ops/computed_layer.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

Case layer_case(Case spec, Granularity granularity = Granularity::block) {
  spec.m = spec.m == 0 ? 24 : spec.m;
  spec.n = 256;
  spec.k = 256;
  Draft draft{.spec = spec, .granularity = granularity};
  EXPECT_EQ(operation_named(spec.op).settle(draft), "");
  return draft.spec;
}

const Case kDense{.op = "mlp", .fusion = {.residual = true}};
const Case kMixture{.op = "moe", .mixture = {.experts = 4, .top_k = 3}};

TEST(Layers, EnginesThatRoundDifferentlyAllPassByABoundThatIsNotWeak) {
  for (const Case& layer : {kDense, kMixture}) {
    for (const Engine& engine :
         {Engine{}, Engine{.group = 0}, Engine{.rounds = true}, Engine{.group = 1 << 20}}) {
      const Verdict verdict = Computed(layer_case(layer), engine).verdict();
      ASSERT_EQ(verdict.status, Status::pass) << layer.op << engine.group << ": " << verdict.reason;
      EXPECT_EQ(verdict.accuracy->match, Match::bounded);
      EXPECT_LT(verdict.accuracy->bound_width.value(), kWeakGain) << layer.op << engine.group;
      // Three weights, and then x twice and h, each cost 2.65%.
      EXPECT_NEAR(verdict.accuracy->quantization_error.value(), engine.group == 0 ? 0.047 : 0.066, 0.007);
    }
  }
}

TEST(Layers, ARightLayerPassesWhateverItsDataAndScales) {
  std::uint64_t seed = 0;
  for (const Data data :
       {Data::normal, Data::uniform, Data::integers, Data::outliers, Data::ones, Data::zeros, Data::signs}) {
    for (const Granularity granularity : {Granularity::tensor, Granularity::row}) {
      Case spec = ++seed % 4 < 2 ? kDense : kMixture;
      spec.m = static_cast<int64_t>(1 + seed % 3);
      spec.data = data;
      spec.seed = seed;
      spec.mixture.ep = 2;
      spec.scale_source = granularity == Granularity::tensor && seed % 3 == 0 ? ScaleSource::calibrated
                                                                              : ScaleSource::dynamic;
      const Verdict verdict =
          Computed(layer_case(spec, granularity), {.group = 1 << 20, .rounds = true}).verdict();
      EXPECT_EQ(verdict.status, Status::pass) << "seed " << seed << ": " << verdict.reason;
    }
  }
}

TEST(Layers, AGainOfTwoPercentFails) {
  for (const Case& layer : {kDense, kMixture}) {
    for (const Engine& engine : {Engine{.gain = 1.02}, Engine{.group = 1 << 20, .gain = 0.98}}) {
      const Verdict verdict = Computed(layer_case(layer), engine).verdict();
      EXPECT_EQ(verdict.status, Status::fail) << layer.op << engine.gain;
      EXPECT_EQ(verdict.accuracy->cause, "gain") << verdict.reason;
    }
  }
}

TEST(Layers, OneTokensLightestExpertCannotBeDropped) {
  const auto drop = [](int64_t token, std::vector<float>& weights) {
    if (token == 5) *std::ranges::min_element(weights) = 0;
  };
  const Verdict verdict = Computed(layer_case(kMixture), {.reweigh = drop}).verdict();
  EXPECT_EQ(verdict.status, Status::fail);
  EXPECT_EQ(verdict.accuracy->cause, "router_weight");
  EXPECT_PRED2(contains, verdict.reason, "token 5 has expert");
}

TEST(Layers, ExchangedRouterWeightsFail) {
  for (const int64_t wrong_tokens : {1, 24}) {
    const auto exchange = [&](int64_t token, std::vector<float>& weights) {
      const auto [least, most] = std::ranges::minmax_element(weights);
      if (token < wrong_tokens) std::iter_swap(least, most);
    };
    const Verdict verdict = Computed(layer_case(kMixture), {.group = 1 << 20, .reweigh = exchange}).verdict();
    EXPECT_EQ(verdict.status, Status::fail);
    EXPECT_EQ(verdict.accuracy->cause, "router_weight") << verdict.reason;
  }
}

TEST(Layers, OneWrongElementFails) {
  const Computed host(layer_case(kDense), {});
  for (const auto& [name, value] : {std::pair{"out", 4.0F}, {"out", NAN}, {"residual_out", 0.001F}}) {
    const Matrix& matrix = host.tensors[name];
    const std::uint32_t right = matrix.code(3, 7);
    matrix.set(3, 7, value);
    EXPECT_EQ(host.verdict().status, Status::fail) << name << value;
    matrix.set_code(3, 7, right);
  }
  EXPECT_EQ(host.verdict(of_plugin(Match::exact)).status, Status::fail);
}

TEST(Layers, AToleranceIsAgainstTheUnquantizedLayer) {
  for (const double limit : {0.05, 0.08}) {
    const Case spec = layer_case({.op = "mlp", .tolerance = Tolerance{.relative = limit}});
    const Status status = limit > 0.066 ? Status::pass : Status::fail;
    EXPECT_EQ(Computed(spec, {}).verdict({.is_proven = true}).status, status);
    EXPECT_EQ(predicted(spec).status, status);
  }
}

TEST(Layers, CheckJudgesTheirDumpsWithNoClaims) {
  for (const Case& layer : {kDense, kMixture}) {
    for (const Granularity granularity : {Granularity::tensor, Granularity::block}) {
      const Row row = checked_row(Computed(layer_case(layer, granularity), {}).saved());
      EXPECT_EQ(row.verdict.status, Status::pass) << row.verdict.reason;
      EXPECT_TRUE(row.id.starts_with(layer.op + "/24x256x256/" + std::string(name_of(granularity))))
          << row.id;
    }
    EXPECT_EQ(checked_row(Computed(layer_case(layer), {.gain = 1.02}).saved()).verdict.accuracy->cause,
              "gain");
  }
}

TEST(Layers, CheckFindsWhereGateAndUpLie) {
  TensorMap tensors = Computed(layer_case(kDense), {}).saved();
  for (const char* name : {"w_gate_up", "w_gate_up_scale"}) {
    std::vector<std::uint8_t>& bytes = tensors[name].bytes;
    std::rotate(bytes.begin(), bytes.begin() + std::ssize(bytes) / 2, bytes.end());
  }
  const Verdict verdict = checked_row(tensors).verdict;
  EXPECT_EQ(verdict.status, Status::error);
  EXPECT_PRED2(contains, verdict.reason, "claim --gate-layout up_first");
  EXPECT_EQ(checked_row(tensors, {{"gate_layout", "up_first"}}).verdict.status, Status::pass);
  EXPECT_EQ(checked_row(tensors, {{"gate_layout", "gate_first"}}).verdict.status, Status::fail);
}

TEST(Layers, CheckNamesWhatIsWrongWithAFile) {
  const TensorMap right = Computed(layer_case(kMixture), {.group = 0}).saved();
  const auto refusal_with = [&](const std::string& name, const OwnedTensor& tensor) {
    TensorMap tensors = right;
    tensors[name] = tensor;
    if (tensor.dtype.empty()) tensors.erase(name);
    return check_refusal(tensors);
  };
  EXPECT_PRED2(contains, refusal_with("w_down", filled("F8_E4M3", {4, 256, 128})), "must be [4, 256, 256]");
  EXPECT_PRED2(contains, refusal_with("w_gate_up", filled("F8_E4M3", {512, 256})), "must be [E, 2N, K]");
  EXPECT_PRED2(contains, refusal_with("topk_weights", filled("F32", {24, 4})), "must be [24, 3]");
  EXPECT_PRED2(contains, refusal_with("topk_ids", filled("I32", {24, 3}, 0xF0)), "topk_ids holds -");
  EXPECT_PRED2(contains, refusal_with("topk_ids", filled("I32", {24, 65})), "over the limit of 64");
  EXPECT_PRED2(contains, refusal_with("topk_ids", {}), "'topk_ids' is missing");
  EXPECT_PRED2(contains, refusal_with("w_down_scale", {}), "'w_down_scale' is missing");
}

TEST(Layers, CountTheirOwnInputsAndOutputsAndTheWeightsOfExpertsWithARow) {
  const auto work = [](Case spec) {
    spec.m = 2;
    const Pipeline pipeline = operation_named(spec.op).pipeline(layer_case(spec, Granularity::tensor));
    EXPECT_EQ(pipeline.work_of({pipeline.whole}).bytes, pipeline.work_of(pipeline.steps).bytes);
    return pipeline.work_of(pipeline.steps);
  };
  constexpr double kWeights = 3 * 256 * 256, kTokens = 2 * 256 * 2;
  EXPECT_EQ(work(kDense).bytes, kWeights + 8 + 4 * kTokens + 256 * 2);
  const Work mixture = work({.op = "moe", .mixture = {.experts = 8, .routing = Routing::balanced}});
  EXPECT_EQ(mixture.bytes, 2 * (kWeights + 8) + 2 * kTokens + 2 * 8);
  EXPECT_EQ(mixture.flop, 2 * 2 * kWeights);
}

TEST(Layers, AModelsResidualIsNotItsExperts) {
  EXPECT_FALSE(
      layer_case({.op = "moe", .mixture = {.experts = 2}, .fusion = {.residual = true}}).fusion.residual);
}

TEST(Layers, AChainIsNoBetterThanItsWorstStep) {
  const Verdict verdict = chain_verdict(
      {{"first",
        {.notes = {"weak"}, .accuracy = Accuracy{.match = Match::bounded, .checked = 2, .bound_width = 0.5}}},
       {"second", {.accuracy = Accuracy{.match = Match::exact, .checked = 3, .quantization_error = 1}}}},
      {.accuracy = Accuracy{.quantization_error = 0.07}});
  EXPECT_TRUE(is_weak(verdict));
  EXPECT_EQ(verdict.accuracy->match, Match::bounded);
  EXPECT_EQ(verdict.accuracy->arithmetic, "first: bounded, second: exact");
  EXPECT_EQ(verdict.accuracy->checked, 5);
  EXPECT_EQ(verdict.accuracy->quantization_error, 0.07);
  EXPECT_EQ(verdict.notes, std::vector<std::string>{"in the first: weak"});
}

TEST(Layers, ALayerThatNoTokenPicksIsUndecided) {
  TensorMap tensors = Computed(layer_case(kMixture), {}).saved();
  std::ranges::fill(tensors["topk_ids"].bytes, 0x11);
  std::ranges::fill(tensors["out"].bytes, 0);
  const Verdict verdict = checked_row(tensors).verdict;
  EXPECT_EQ(verdict.status, Status::error);
  EXPECT_PRED2(contains, verdict.reason, "no id in topk_ids");
}

TEST(Layers, APredictionModelsItsTargetSm) {
  const Case spec =
      layer_case({.op = "mlp", .accumulate = Accumulate::fast, .data = Data::uniform}, Granularity::row);
  const Pipeline pipeline = operation_named(spec.op).pipeline(spec);
  const Accuracy hopper = predict(*pipeline.final_step(), 90).accuracy.value();
  const Accuracy blackwell = predict(*pipeline.final_step(), 100).accuracy.value();
  EXPECT_EQ(hopper.arithmetic, "sm90-fast");
  EXPECT_EQ(blackwell.arithmetic, "sm100-unpromoted (unverified)");
  EXPECT_NE(hopper.quantization_error, blackwell.quantization_error);
}

}  // namespace
}  // namespace fp8bench::test
