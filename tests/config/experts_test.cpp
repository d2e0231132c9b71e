// The keys of operations with experts, and the routings that they name.
#include <gtest/gtest.h>

#include <set>

#include "base/core/routing.hpp"
#include "config/describe.hpp"
#include "plans.hpp"

namespace fp8bench::test {
namespace {

std::string grouped_with(const std::string& members) {
  return R"({"op":"grouped_gemm","n":2,"k":3,)" + members + "}";
}

Case grouped_case(const std::string& members) { return plan_of(grouped_with(members)).cases.at(0); }

void expect_refusal(const std::string& config, const std::string& part) {
  const std::string refusal = refusal_of(config);
  EXPECT_NE(refusal.find(part), std::string::npos) << refusal;
}

TEST(Experts, IdsNameOnlyKeysOffTheirDefaults) {
  EXPECT_EQ(grouped_case(R"("m":5,"experts":8)").id, "grouped_gemm/5x2x3/tensor/bf16/experts=8");
  EXPECT_EQ(grouped_case(R"("m":5,"experts":8,"top_k":2,"ep":4,"routing":"skewed","layout":"masked")").id,
            "grouped_gemm/5x2x3/tensor/bf16/ep=4/experts=8/layout=masked/routing=skewed/top_k=2");
  EXPECT_EQ(grouped_case(R"("group_sizes":[3,0,8])").id, "grouped_gemm/11x2x3/tensor/bf16/group_sizes=3x0x8");
}

TEST(Experts, GroupSizesReplaceAnEarlierRouting) {
  const Plan plan = plan_of(grouped_with(R"("m":5,"experts":8,"top_k":2)"), {{"group_sizes", {"3,0,8"}}});
  EXPECT_EQ(ids_of(plan), Ids{"grouped_gemm/11x2x3/tensor/bf16/group_sizes=3x0x8"});
  const CaseFields fields = describe(plan.cases[0]);
  EXPECT_EQ(field_or<int64_t>(fields, "rows", -1), 11);
  EXPECT_EQ(field_or<int64_t>(fields, "active_experts", -1), 2);
}

TEST(Experts, ImpossibleMixturesAreRefused) {
  expect_refusal(grouped_with(R"("m":5)"), "needs `experts`, `group_sizes` or `model`");
  expect_refusal(grouped_with(R"("m":5,"experts":2,"top_k":3)"), "top_k 3 is more than the 2 experts");
  expect_refusal(grouped_with(R"("m":5,"experts":8,"ep":3)"), "ep 3 does not divide the 8 experts");
  expect_refusal(grouped_with(R"("m":5,"experts":1025)"), "at most 1024 experts");
  expect_refusal(grouped_with(R"("m":2000000000,"experts":8)"), "over the limit");
  expect_refusal(grouped_with(R"("m":5,"group_sizes":[1])"), "both give `m`");
  expect_refusal(grouped_with(R"("experts":5,"group_sizes":[1])"),
                 "`experts` cannot be given with `group_sizes`");
  expect_refusal(grouped_with(R"("group_sizes":[1,-1])"), "-1");
  expect_refusal(grouped_with(R"("group_sizes":[1],"batch_invariant":true)"),
                 "`batch_invariant` is not used by this op");
  expect_refusal(gemm_with(R"("experts":8)"), "`experts` is not used by this op");
  expect_refusal(R"({"op":"grouped_gemm","model":"llama-3-8b"})", "'llama-3-8b' has no experts");
  expect_refusal(R"({"op":"grouped_gemm","model":"deepseek-v3","top_k":2})", "cannot be given with `model`");
}

TEST(Experts, AModelGivesItsExpertLayers) {
  const std::string tail = "/block/bf16/ep=8/experts=256/layer=expert_";
  EXPECT_EQ(
      ids_of(plan_of(R"({"op":"grouped_gemm","model":"deepseek-v3","m":64,"ep":8,"granularity":"block"})")),
      (Ids{"grouped_gemm/64x4096x7168" + tail + "gate_up/model=deepseek-v3/top_k=8",
           "grouped_gemm/64x7168x2048" + tail + "down/model=deepseek-v3/top_k=8"}));
  const Case down = plan_of(R"({"op":"grouped_gemm","model":"qwen3-235b-a22b","tp":4})").cases.at(1);
  EXPECT_EQ(std::tuple(down.n, down.k, down.mixture.experts, down.layer->count),
            std::tuple(4096, 384, 128, 94));
}

TEST(Routing, ATokenPicksDifferentExperts) {
  for (const char* mixture :
       {R"("experts":1)", R"("experts":4,"top_k":4)", R"("experts":96,"top_k":7,"ep":3)"}) {
    for (const Case& spec :
         plan_of(grouped_with(R"("m":200,"routing":["uniform","balanced","skewed"],)" + std::string(mixture)))
             .cases) {
      const std::vector<std::int32_t> picks = token_picks(spec);
      const int top_k = spec.mixture.top_k;
      ASSERT_EQ(picks.size(), 200 * top_k);
      for (auto token = picks.begin(); token != picks.end(); token += top_k) {
        const std::set<int> own(token, token + top_k);
        ASSERT_EQ(own.size(), top_k) << spec.id;
        ASSERT_TRUE(*own.begin() >= 0 && *own.rbegin() < spec.mixture.experts) << spec.id;
      }
    }
  }
}

TEST(Routing, EachKindSpreadsTheRowsAsItSays) {
  const auto load = [](const std::string& more) {
    return load_of(expert_counts(grouped_case(R"("m":8192,"experts":256,"top_k":8,)" + more)));
  };
  EXPECT_EQ(load(R"("routing":"balanced")").most_rows, 256);
  EXPECT_EQ(load(R"("routing":"balanced","ep":8)").rows, 8192);
  EXPECT_NEAR(load(R"("routing":"uniform")").most_rows, 300, 30);
  EXPECT_NEAR(load(R"("routing":"uniform","ep":8)").rows, 8192, 300);
  EXPECT_NEAR(load(R"("routing":"skewed")").most_rows, 8 * 256, 150);
  EXPECT_NEAR(load(R"("routing":"skewed","ep":8)").most_rows, 8 * 256, 150);
  EXPECT_EQ(
      load_of(expert_counts(grouped_case(R"("m":8,"experts":256,"top_k":8,"ep":8,"routing":"balanced")")))
          .rows,
      8);
}

TEST(Routing, AnotherSeedThanThePlannedOnlyExchangesTheCounts) {
  Case spec = grouped_case(R"("group_sizes":[3,0,8],"seed":7)");
  EXPECT_EQ(expert_counts(spec), (std::vector<int64_t>{3, 0, 8}));
  ++spec.seed;
  EXPECT_EQ(expert_counts(spec), (std::vector<int64_t>{8, 3, 0}));
  EXPECT_NE(expert_counts(grouped_case(R"("m":50,"experts":8,"seed":1)")),
            expert_counts(grouped_case(R"("m":50,"experts":8)")));
}

}  // namespace
}  // namespace fp8bench::test
