// Which results are tried again, and that the other values leave no doubt.
#include "bench/runner/doubts.hpp"

#include <gtest/gtest.h>

#include "numerics/judge/gemm_judge.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/host_case.hpp"

namespace fp8bench::test {
namespace {

TEST(Doubts, AWeakCheckAPluginAndASteeredKernelLeaveThem) {
  Pipeline pipeline = operation_named("gemm").pipeline({.m = 1, .n = 1, .k = 1});
  Row row{.verdict = {.accuracy = Accuracy{.bound_width = 0.001}}, .role = Row::Role::own};
  EXPECT_FALSE(is_in_doubt(row, pipeline, RunDepth::timed));
  row.role = Row::Role::plugin;
  EXPECT_TRUE(is_in_doubt(row, pipeline, RunDepth::checked));
  EXPECT_FALSE(is_in_doubt(row, pipeline, RunDepth::once));
  pipeline.tensor("x").operand.type = Element::int32;
  row.role = Row::Role::own;
  EXPECT_TRUE(is_in_doubt(row, pipeline, RunDepth::timed));
  row.role = Row::Role::baseline;
  EXPECT_FALSE(is_in_doubt(row, pipeline, RunDepth::timed));
  row.verdict.accuracy->bound_width = 0.3;
  EXPECT_TRUE(is_in_doubt(row, pipeline, RunDepth::once));
}

TEST(Doubts, OnlyAClearDifferenceOfTimesLooksLikeLessWork) {
  EXPECT_TRUE(looks_remembered(30, 8));
  EXPECT_FALSE(looks_remembered(6, 4));
  EXPECT_FALSE(looks_remembered(1200, 1000));
  EXPECT_TRUE(looks_thinned(300, 150));
  EXPECT_FALSE(looks_thinned(9, 2));
}

TEST(Doubts, OtherValuesDecideWhatALongFastSumOfOneSignCannot) {
  for (const Granularity granularity : {Granularity::tensor, Granularity::row}) {
    const Case spec{.m = 4,
                    .n = 64,
                    .k = 14336,
                    .granularity = granularity,
                    .weight_granularity = granularity,
                    .accumulate = Accumulate::fast,
                    .bias = true,
                    .data = Data::uniform};
    const HostCase host(with_other_values(spec, Data::signs, 1));
    const auto& gemm = *host.pipeline.steps[0]->product();
    const Matrix& out = host.tensors["out"];
    const Step::Judge judge = gemm.judge(host_backend(), host.tensors);
    const auto verdict_of = [&](Accumulate accumulate, int k_splits, float gain, float bias_lost) {
      model_gemm(host_backend(), gemm_inputs(gemm.problem(), gemm.buffers(host.tensors)), accumulate,
                 k_splits, out);
      for (int64_t at = 0; at < out.size(); ++at) {
        const int64_t m = at / out.columns;
        const int64_t n = at % out.columns;
        out.set(m, n, gain * out.at(m, n) - bias_lost * host.tensors["bias"].at(0, n));
      }
      return judge(gemm.claim(of_plugin()));
    };
    for (const Verdict& right :
         {verdict_of(Accumulate::fast, 1, 1, 0), verdict_of(Accumulate::precise, 7, 1, 0)}) {
      EXPECT_TRUE(right.status == Status::pass) << right.reason;
      EXPECT_FALSE(is_weak(right));
    }
    EXPECT_TRUE(verdict_of(Accumulate::fast, 1, 1.02F, 0).status == Status::fail);
    EXPECT_TRUE(verdict_of(Accumulate::fast, 1, 1, 1).status == Status::fail);
  }
}

}  // namespace
}  // namespace fp8bench::test
