// What is said of wrong GEMMs, and of right ones that look wrong.
#include <gtest/gtest.h>

#include "numerics/planted_faults.hpp"

namespace fp8bench::test {
namespace {

using enum Granularity;
using enum Accumulate;

GemmWorkload with_bias(Case spec) {
  spec.bias = true;
  return {host_backend(), spec};
}

void scale_column(const Matrix& matrix, int64_t column, float factor) {
  for (int64_t at = 0; at < matrix.rows; ++at) matrix.set(at, column, matrix.at(at, column) * factor);
}

TEST(GemmCause, SaysWhichBlockGotWhichScale) {
  const GemmWorkload gemm(host_backend(), gemm_case(8, 256, 2880, block));
  Imitation kernel(gemm, {});
  const Matrix& scales = kernel.own(kernel.inputs.w.scales);
  for (const int row : {0, 1}) scales.set(row, 22, scales.at(row, 21));
  kernel.run();
  EXPECT_TRUE(gemm.judge({}).reason.starts_with("K block 22 was multiplied by w's scale for block 21: "));
  for (const int row : {0, 1}) scales.set(row, 3, scales.at(row, 9));
  kernel.run();
  EXPECT_TRUE(mentions(gemm.judge({}), "K blocks 3, 22 were multiplied by w's scales for blocks 9, 21"));
  EXPECT_EQ(gemm.judge({.diagnoses = false}).accuracy->cause, "");
}

TEST(GemmCause, ScalesAreReadWithTheStridesOfARun) {
  const GemmWorkload gemm(host_backend(), gemm_case(6, 300, 640, block));
  Imitation kernel(gemm, {});
  kernel.inputs.w.scales.row_stride = kernel.inputs.w.scales.columns;
  kernel.run();
  EXPECT_EQ(gemm.judge({}).accuracy->cause, "scales_transposed");
}

TEST(GemmCause, AnUnknownFaultGetsAFitAndNoName) {
  const GemmWorkload gemm(host_backend(), gemm_case(8, 100, 4096, block));
  Imitation kernel(gemm, {});
  scale_column(kernel.own(kernel.inputs.x.scales), 5, 0);
  scale_column(kernel.inputs.x.scales, 17, 1.5F);
  kernel.run();
  const Verdict verdict = gemm.judge({});
  EXPECT_EQ(verdict.accuracy->cause, "");
  EXPECT_TRUE(mentions(verdict, "gives 0.00 for block 5, 1.50 for block 17, and about 1")) << verdict.reason;
}

TEST(GemmCause, IsNeverGuessed) {
  const GemmWorkload gemm = with_bias(gemm_case(20, 90, 1024, row));
  const Matrix& out = gemm.out.view;
  Imitation kernel(gemm, {});
  const auto expect_no_cause = [&](const char* damage) {
    const Verdict verdict = gemm.judge(kUnclaimed);
    EXPECT_EQ(verdict.status, Status::fail) << damage;
    EXPECT_EQ(verdict.accuracy->cause, "") << damage;
    EXPECT_FALSE(mentions(verdict, "gain")) << verdict.reason;
  };
  for (int64_t column = 0; column < out.columns; ++column)
    scale_column(out, column, column % 2 == 0 ? 1.4F : 1.5F);
  expect_no_cause("a gain on average");
  for (int64_t column = 0; column < out.columns; ++column) scale_column(out, column, 0);
  expect_no_cause("zeros");
  kernel.inputs.bias.reset();
  kernel.run();
  out.set(13, 44, 1000);
  expect_no_cause("a known fault and another");
}

TEST(GemmCause, AGainMayLeaveOutTheBias) {
  const GemmWorkload gemm = with_bias(gemm_case(8, 64, 256));
  Imitation kernel(gemm, {});
  scale_column(kernel.own(kernel.inputs.w.scales), 0, 1.3F);
  kernel.run();
  EXPECT_TRUE(mentions(gemm.judge({}), "a constant gain of +30%"));
}

TEST(GemmCause, AnotherRightArithmeticIsNoGain) {
  const GemmWorkload gemm(host_backend(),
                          gemm_case(8, 32, 4096, tensor, precise, Data::uniform, WideType::fp16));
  Imitation(gemm, {kMmaSync}).run();
  const Verdict verdict = gemm.judge({.required = Match::exact});
  EXPECT_EQ(verdict.status, Status::fail);
  EXPECT_EQ(verdict.accuracy->cause, "");
}

TEST(GemmCause, FastSumsHideNoMissingTerm) {
  const GemmWorkload gemm = with_bias(gemm_case(16, 32, 7168, row, fast));
  for (const bool lacks_bias : {true, false}) {
    Imitation kernel(gemm, {.accumulate = fast});
    if (lacks_bias) kernel.inputs.bias.reset();
    if (!lacks_bias) kernel.inputs.x.values.columns = kernel.inputs.w.values.columns = 7167;
    kernel.run();
    const Verdict verdict = gemm.judge(gemm.theirs());
    EXPECT_EQ(verdict.status, Status::fail);
    EXPECT_EQ(verdict.accuracy->cause, lacks_bias ? "bias_missing" : "k_tail_dropped");
    EXPECT_FALSE(mentions(verdict, "truncates"));
  }
}

TEST(GemmCause, BitsShowAFaultInsideTheBound) {
  const GemmWorkload gemm = with_bias(gemm_case(16, 32, 14336, row, precise, Data::uniform, WideType::fp32));
  Imitation kernel(gemm, {});
  kernel.inputs.bias.reset();
  kernel.run();
  EXPECT_EQ(gemm.judge({}).status, Status::pass);
  EXPECT_EQ(gemm.judge(kUnclaimed).status, Status::fail);
  EXPECT_EQ(gemm.judge(kUnclaimed).accuracy->cause, "bias_missing");
}

TEST(GemmCause, PreciseSumsOfSingleBlocksAreNotCalledFast) {
  const GemmWorkload gemm(host_backend(),
                          gemm_case(17, 278, 400, row, precise, Data::hazards, WideType::fp32));
  for (const auto first : {ScaleOrder::First::x_scale, ScaleOrder::First::w_scale}) {
    Imitation(gemm, {.k_splits = 4, .order = {first}}).run();
    EXPECT_EQ(gemm.judge({.origin = Origin::plugin, .accumulate = precise}).reason, "");
  }
}

TEST(GemmCause, EqualOutputsAreOneWitness) {
  const GemmWorkload gemm(host_backend(), gemm_case(2, 53, 14208, tensor, fast, Data::ones, WideType::fp16));
  Imitation(gemm, {.accumulate = fast, .k_splits = 20}).run();
  EXPECT_NE(gemm.judge(kUnclaimed).status, Status::fail);
}

TEST(LateBias, PassesWithANoteAndLoosensNothingElse) {
  const GemmWorkload gemm = with_bias(gemm_case(16, 64, 256, block));
  const Matrix& out = gemm.out.view;
  EXPECT_FALSE(mentions(gemm.judge({}), "rounded twice"));
  for (int64_t at = 0; at < out.size(); ++at) out.set_code(0, at, out.code(0, at) + (at % 3 == 0 ? 1 : 0));
  EXPECT_EQ(gemm.judge({}).status, Status::fail);
  for (const auto& [core, match] : {std::pair{TensorCore{}, Match::exact}, {kMmaSync, Match::bounded}}) {
    Imitation kernel(gemm, {core});
    kernel.inputs.bias.reset();
    kernel.run();
    for (int64_t at = 0; at < out.size(); ++at) out.set(0, at, out.at(0, at) + gemm.bias.view.at(0, at % 64));
    const Verdict verdict = gemm.judge(kUnclaimed);
    EXPECT_EQ(verdict.status, Status::pass) << verdict.reason;
    EXPECT_EQ(verdict.accuracy->match, match);
    EXPECT_TRUE(mentions(verdict, "the bias was added after the rounding to bf16"));
    EXPECT_EQ(gemm.judge(gemm.ours()).status, Status::fail);
  }
}

TEST(LateBias, IsUndecidedWhereItLeavesNoTrace) {
  const GemmWorkload gemm = with_bias(gemm_case(16, 32, 14336, row, precise, Data::uniform));
  Imitation kernel(gemm, {});
  kernel.inputs.bias.reset();
  kernel.run();
  const Verdict verdict = gemm.judge(kUnclaimed);
  EXPECT_EQ(verdict.status, Status::error);
  EXPECT_TRUE(mentions(verdict, "no trace of the bias"));
  kernel.arithmetic.core = tensor_core_of(100);
  kernel.run();
  EXPECT_EQ(gemm.judge(kUnclaimed).status, Status::error);
}

TEST(LateBias, PassesWithWideOperands) {
  const GemmWorkload gemm = with_bias(gemm_case(8, 33, 256));
  for (int at = 0; at < 8 * 33; ++at) {
    float sum = 0;
    for (int k = 0; k < 256; ++k) sum += gemm.x.wide.at(at / 33, k) * gemm.w.wide.at(at % 33, k);
    gemm.out.view.set(0, at, round_to(Element::bf16, sum) + gemm.bias.view.at(0, at % 33));
  }
  const Verdict verdict = GemmJudge(host_backend(), {{gemm.x.wide}, {gemm.w.wide}, gemm.bias.view})
                              .judge(gemm.out.view, gemm.theirs());
  EXPECT_EQ(verdict.status, Status::pass) << verdict.reason;
  EXPECT_TRUE(mentions(verdict, "rounded twice"));
}

TEST(EqualScales, AreNotedWhereAnIndexCouldBeWrong) {
  const auto is_noted = [](Granularity granularity, Data data) {
    const GemmWorkload gemm(host_backend(), gemm_case(4, 200, 1024, granularity, precise, data));
    return mentions(gemm.judge(gemm.ours()), "cannot show a wrong scale index");
  };
  for (const Data data : {Data::uniform, Data::integers, Data::ones}) {
    EXPECT_TRUE(is_noted(block, data)) << name_of(data);
    EXPECT_TRUE(is_noted(row, data)) << name_of(data);
    EXPECT_FALSE(is_noted(tensor, data));
  }
  EXPECT_FALSE(is_noted(block, Data::normal));
}

}  // namespace
}  // namespace fp8bench::test
