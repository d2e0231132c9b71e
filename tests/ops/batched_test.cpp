// The batched GEMM's cases, verdicts and dumps, with the model in place of a kernel.
#include <gtest/gtest.h>

#include "config/plans.hpp"
#include "numerics/model/slices.hpp"
#include "ops/dumps.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench::test {
namespace {

std::string batched_with(const std::string& members) {
  return R"({"op":"batched_gemm","m":3,"n":130,"k":300,)" + members + "}";
}

struct FourBatches : HostCase {
  explicit FourBatches(const std::string& granularity)
      : HostCase(plan_of(batched_with(R"("batch":4,"granularity":")" + granularity + '"')).cases.at(0)) {
    for (int batch = 0; batch < 4; ++batch) multiply(batch, inputs.of_run(batch));
  }

  void multiply(int64_t batch, const GemmInputs& operands) const {
    model_gemm(host_backend(), operands, Accumulate::precise, 1, rows_of(tensors["out"], 3 * batch, 3));
  }
  [[nodiscard]] TensorMap saved() const { return saved_tensors(step, tensors, claim); }
  [[nodiscard]] std::array<Verdict, 2> of_run_and_check() const {
    return {judged(step, claim), checked_row(saved()).verdict};
  }

  Claim claim = launch_claim(90, GemmArithmetic{});
  const GemmStep& step = *pipeline.steps[0]->product();
  GroupedInputs inputs = step.inputs(step.kind().runs, tensors);
};

TEST(Batched, EveryBatchIsJudgedInEveryMode) {
  for (const char* granularity : {"tensor", "row", "block"}) {
    SCOPED_TRACE(granularity);
    const FourBatches host(granularity);
    for (const Verdict& verdict : host.of_run_and_check()) {
      ASSERT_EQ(verdict.status, Status::pass) << verdict.reason;
      EXPECT_EQ(verdict.accuracy->match, Match::exact);
      EXPECT_EQ(verdict.accuracy->checked, 4 * 3 * 130);
    }
    host.tensors["out"].set(11, 129, 1000);
    for (const Verdict& verdict : host.of_run_and_check()) {
      EXPECT_EQ(verdict.status, Status::fail);
      EXPECT_TRUE(verdict.reason.starts_with("batch 3, ")) << verdict.reason;
    }
  }
}

TEST(Batched, AnotherBatchsWeightsAreNamed) {
  const FourBatches host("block");
  GemmInputs operands = host.inputs.of_run(2);
  operands.w = host.inputs.w[0].quantized;
  host.multiply(2, operands);
  for (const Verdict& verdict : host.of_run_and_check())
    EXPECT_EQ(verdict.accuracy->cause, "wrong_batch") << verdict.reason;
}

TEST(Batched, WorkCountsEveryBatch) {
  const FourBatches host("row");
  const Work work = host.pipeline.work_of(host.pipeline.steps);
  EXPECT_EQ(work.flop, 2 * 4 * 3 * 130 * 300);
  EXPECT_EQ(work.bytes, 4 * (3 * (300 + 4 + 130 * 2) + 130 * (300 + 4)));
}

TEST(Batched, CasesNameTheirBatchAndHaveLimits) {
  EXPECT_EQ(ids_of(plan_of(batched_with(R"("batch":16)"))),
            Ids{"batched_gemm/3x130x300/tensor/bf16/batch=16"});
  for (const char* members : {R"("batch":0)", R"("batch":1025)", R"("batch":2,"bias":true)"})
    EXPECT_NE(refusal_of(batched_with(members)), "accepted") << members;
  EXPECT_NE(refusal_of(gemm_with(R"("batch":2)")), "accepted");
  EXPECT_NE(refusal_of(R"({"op":"batched_gemm","batch":1024,"m":4194304,"n":1,"k":1})").find("all batches"),
            std::string::npos);
}

TEST(BatchedCheck, EachBatchMayHaveItsOwnTensorScale) {
  TensorMap tensors{{"x", filled("F8_E4M3", {2, 1, 16}, 0x38)},
                    {"w", filled("F8_E4M3", {2, 2, 16}, 0x38)},
                    {"x_scale", floats({2}, {1, 2})},
                    {"w_scale", floats({1}, {3})},
                    {"out", floats({2, 1, 2}, {48, 48, 96, 96})}};
  const Row right = checked_row(tensors);
  EXPECT_EQ(right.verdict.status, Status::pass) << right.verdict.reason;
  EXPECT_EQ(right.id, "batched_gemm/1x2x16/tensor/fp32/batch=2");
  tensors["w"].shape = {2, 16, 2};
  EXPECT_EQ(checked_row(tensors).verdict.status, Status::pass) << "w as [B, K, N]";
  tensors["out"] = floats({2, 1, 2}, {48});
  EXPECT_EQ(checked_row(tensors).verdict.status, Status::fail);
  tensors["w"] = filled("F8_E4M3", {3, 2, 16});
  EXPECT_NE(check_refusal(tensors).find("must be [B, M, K] and [B, N, K]"), std::string::npos);
}

}  // namespace
}  // namespace fp8bench::test
