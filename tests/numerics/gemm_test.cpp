// The verdicts on GEMMs, and the predictions.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/expectations.hpp"
#include "numerics/sample/sample.hpp"
#include "numerics/workload.hpp"

namespace fp8bench::test {
namespace {

using enum Granularity;
using enum Accumulate;

GemmWorkload on_host(const Case& spec) { return {host_backend(), spec}; }

void change(const Matrix& out, const Window& window, const std::function<float(float)>& changed) {
  for (int64_t row = window.top; row < window.top + window.rows; ++row) {
    for (int64_t column = window.left; column < window.left + window.columns; ++column) {
      out.set(row, column, changed(out.at(row, column)));
    }
  }
}

void scale_all(const Matrix& out, float gain) {
  change(out, {0, 0, out.rows, out.columns}, [=](float value) { return value * gain; });
}

void compute_as(const GemmWorkload& gemm, const Arithmetic& arithmetic) {
  Expectations(host_backend(), gemm.inputs).write_model(arithmetic, gemm.out.view);
}

// As `mma.sync` on Hopper sums: in steps of 16, nearly to fp32's precision.
constexpr TensorCore kNearFp32{90, 16, 24, 24};

// The host's arithmetic under another name, so that the judge treats it as a GPU.
class OtherBackend : public Backend {
 public:
  std::size_t bytes = std::size_t{1} << 30;
  bool overlooks_misses = false;
  int products = 0;

  Memory allocate(std::size_t size) override { return host_backend().allocate(size); }
  void copy(void* to, const void* from, std::size_t size) override { host_backend().copy(to, from, size); }
  std::size_t cache_bytes() override { return bytes; }
  Facts run(const Job& job) override {
    if (std::holds_alternative<ModelProduct>(job.work) || std::holds_alternative<ExactProduct>(job.work))
      ++products;
    Facts facts = host_backend().run(job);
    if (overlooks_misses) facts.misses = {};
    return facts;
  }
};

TEST(GemmModel, ScalesEachBlockOfK) {
  const auto result = [](const Case& spec, std::vector<float> x_scales, std::vector<float> w_scales) {
    Case ones = spec;
    ones.data = Data::ones;
    GemmWorkload gemm = on_host(ones);
    for (const auto& [operand, scales] :
         {std::pair{&gemm.inputs.x, &x_scales}, {&gemm.inputs.w, &w_scales}}) {
      generate(host_backend(), {Data::ones}, operand->values);
      const int64_t columns = operand->scales.columns;
      const int64_t row_stride = std::ssize(*scales) > columns ? columns : 0;
      convert(host_backend(), {scales->data(), Element::fp32, operand->scales.rows, columns, row_stride},
              operand->scales);
    }
    model_gemm(host_backend(), gemm.inputs, precise, 1, gemm.out.view);
    return values_of(gemm.out.view);
  };
  EXPECT_EQ(result(gemm_case(16, 16, 192, block), {1, 2}, {1, 4}), std::vector<float>(256, 640));
  const std::vector<float> halves = result(gemm_case(128, 256, 128, block), {1}, {1, 2});
  for (std::size_t index = 0; index < halves.size(); ++index)
    ASSERT_EQ(halves[index], index % 256 < 128 ? 128 : 256);
}

// The order of kernels/arithmetic.hpp, put together from unsplit products of each run.
TEST(GemmModel, AddsTheRunsOfASplitInOrderAndThenScales) {
  for (const Accumulate accumulate : {precise, fast}) {
    Case spec = gemm_case(3, 5, 900, row, accumulate, Data::normal, WideType::fp32);
    spec.bias = true;
    const GemmWorkload gemm = on_host(spec);
    std::vector<float> expected(15);
    for (const auto& [first, length] : {std::pair{0, 256}, {256, 384}, {640, 260}}) {
      GemmInputs run{{gemm.inputs.x.values}, {gemm.inputs.w.values}};
      for (Matrix* values : {&run.x.values, &run.w.values}) {
        values->data = static_cast<const char*>(values->data) + first;
        values->columns = length;
      }
      model_gemm(host_backend(), run, accumulate, 1, gemm.out.view);
      for (int index = 0; index < 15; ++index) expected[index] += gemm.out.view.at(0, index);
    }
    for (int index = 0; index < 15; ++index) {
      const float scale = gemm.inputs.x.scales.at(index / 5, 0) * gemm.inputs.w.scales.at(index % 5, 0);
      expected[index] = std::fma(expected[index], scale, gemm.bias.view.at(0, index % 5));
    }
    model_gemm(host_backend(), gemm.inputs, accumulate, 3, gemm.out.view);
    EXPECT_EQ(values_of(gemm.out.view), expected);
  }
}

TEST(GemmVerdict, RightResultsAreExactAtAnyShape) {
  for (const Granularity granularity : {tensor, row, block}) {
    for (const auto& [m, n, k] : {std::array{0, 8, 16}, {8, 0, 16}, {4, 8, 0}, {1, 1, 1}, {67, 131, 257}}) {
      Case spec = gemm_case(m, n, k, granularity);
      spec.row_padding = 1;
      const GemmWorkload gemm = on_host(spec);
      const Verdict verdict = gemm.judge(gemm.ours());
      EXPECT_EQ(verdict.status, Status::pass) << verdict.reason;
      EXPECT_EQ(verdict.accuracy->match, Match::exact);
      EXPECT_EQ(verdict.accuracy->checked, m * n);
      EXPECT_LT(verdict.accuracy->kernel_error.value(), 0.004);
      EXPECT_NEAR(verdict.accuracy->quantization_error.value(), m * n * k > 1 ? 0.037 : 0, 0.003);
    }
  }
}

struct Damage {
  const char* words;
  void (*apply)(GemmWorkload&);
};

const Damage kDamages[] = {
    {"(one tile, rows 128 to 135, columns 128 to 255, all zero)",
     [](GemmWorkload& gemm) {
       change(gemm.out.view, {128, 128, 8, 128}, [](float) { return 0; });
     }},
    {"a band of rows, 8 to 15",
     [](GemmWorkload& gemm) {
       change(gemm.out.view, {8, 0, 8, 260}, [](float value) { return -value; });
     }},
    {"a constant gain of +2", [](GemmWorkload& gemm) { scale_all(gemm.out.view, 1.0202F); }},
    {"(a single element, NaN or infinite); first at [3, 4]",
     [](GemmWorkload& gemm) { gemm.out.view.set(3, 4, NAN); }},
    {"1 of 6 128x128 tiles affected: (1, 2)",
     [](GemmWorkload& gemm) {
       change(gemm.out.view, {135, 259, 1, 1}, [](float value) { return value * 2; });
     }},
    {"(everywhere",  // a dropped K block
     [](GemmWorkload& gemm) {
       GemmInputs shorter = gemm.inputs;
       shorter.x.values.columns = shorter.w.values.columns = kPromotionLength;
       model_gemm(host_backend(), shorter, gemm.spec.accumulate, 1, gemm.out.view);
     }},
    {"elements wrong",  // shifted scales
     [](GemmWorkload& gemm) {
       GemmInputs shifted = gemm.inputs;
       shifted.x.scales.row_stride = 0;
       model_gemm(host_backend(), shifted, gemm.spec.accumulate, 1, gemm.out.view);
     }},
    {"(everywhere, all never written)",
     [](GemmWorkload& gemm) { std::memset(gemm.out.memory.get(), kPoisonByte, gemm.out.view.size() * 2); }},
};

class GemmDamage : public testing::TestWithParam<std::tuple<Granularity, Accumulate, float>> {};

TEST_P(GemmDamage, IsRejectedAndDescribed) {
  const auto [granularity, accumulate, size] = GetParam();
  GemmWorkload gemm = on_host(gemm_case(136, 260, 160, granularity, accumulate));
  scale_all(gemm.inputs.w.scales, size);
  GemmJudge judge(host_backend(), gemm.inputs);
  for (const Damage& damage : kDamages) {
    model_gemm(host_backend(), gemm.inputs, accumulate, 1, gemm.out.view);
    damage.apply(gemm);
    for (const Claim& claim : {gemm.ours(), Claim{.poisoned = true}}) {
      const Verdict verdict = judge.judge(gemm.out.view, claim);
      EXPECT_EQ(verdict.status, Status::fail) << damage.words;
      EXPECT_EQ(verdict.accuracy->match, Match::none) << damage.words;
      EXPECT_TRUE(mentions(verdict, damage.words)) << verdict.reason;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, GemmDamage,
                         testing::Values(std::tuple{block, precise, 1.0F}, std::tuple{row, fast, 1.0F},
                                         std::tuple{row, precise, 1e-20F}));

TEST(GemmVerdict, ADeclaredOrderMustBeKept) {
  const GemmWorkload gemm = on_host(gemm_case(8, 40, 2048, row, fast));
  model_gemm(host_backend(), gemm.inputs, fast, 4, gemm.out.view);
  EXPECT_EQ(gemm.judge(gemm.ours(4)).accuracy->arithmetic, "sm90-fast-split4");
  const Verdict verdict = gemm.judge(gemm.ours(2));
  EXPECT_EQ(verdict.status, Status::fail);
  EXPECT_TRUE(mentions(verdict, "`bounded` where `exact` is required")) << verdict.reason;
  EXPECT_TRUE(mentions(verdict, "the bits of sm90-fast-split4"));
}

TEST(GemmVerdict, TheUsualOrdersAreFound) {
  using First = ScaleOrder::First;
  for (const WideType type : {WideType::fp32, WideType::bf16}) {
    for (const auto& [granularity, arithmetic] : {
             std::pair{tensor, Arithmetic{{}, fast, 3, true}},
             {row, {{}, fast, 8, false, {First::x_scale, false}}},
             {row, {{}, precise, 2, false, {First::w_scale}}},
             {block, {{}, precise, 1, false, {First::x_scale}}},
         }) {
      Case spec = gemm_case(8, 48, 1280, granularity, arithmetic.accumulate, Data::normal, type);
      spec.bias = true;
      const GemmWorkload gemm = on_host(spec);
      compute_as(gemm, arithmetic);
      EXPECT_EQ(gemm.judge(gemm.theirs()).accuracy->match, Match::exact) << arithmetic.name();
    }
  }
}

TEST(GemmVerdict, AnUnusualPreciseSplitIsRounding) {
  const GemmWorkload gemm = on_host(gemm_case(8, 48, 2944, block, precise, Data::normal, WideType::fp32));
  compute_as(gemm, {{}, precise, 11});
  EXPECT_EQ(gemm.judge(gemm.theirs()).accuracy->match, Match::rounding);
}

TEST(GemmVerdict, OtherTensorCoresMeetTheBoundOnEveryKindOfData) {
  for (std::size_t data = 0; data < names_of(Data{}).size(); ++data) {
    for (int mode = 0; mode < 6; ++mode) {
      const Granularity granularity = mode % 3 == 0 ? block : row;
      const Accumulate accumulate = mode % 3 == 2 ? fast : precise;
      Case spec = gemm_case(mode < 3 ? 16 : 1, mode < 3 ? 28 : 2, 1024, granularity, accumulate,
                            static_cast<Data>(data), static_cast<WideType>((data + mode) % 3));
      spec.bias = data % 2 == 1;
      const GemmWorkload gemm = on_host(spec);
      GemmJudge judge(host_backend(), gemm.inputs);
      for (const TensorCore& core : {kNearFp32, tensor_core_of(89), tensor_core_of(100)}) {
        compute_as(gemm, {core, accumulate});
        EXPECT_EQ(judge.judge(gemm.out.view, gemm.theirs()).reason, "")
            << name_of(spec.data) << " " << mode << " " << core.sm;
      }
    }
  }
}

TEST(GemmVerdict, AnUnverifiedModelNamesAResultButNeverFailsOne) {
  const GemmWorkload gemm = on_host(gemm_case(16, 32, 512, row, precise, Data::normal, WideType::fp32));
  Claim claim = gemm.ours();
  TensorCore unverified = tensor_core_of(89);
  unverified.evidence = Evidence::published;
  claim.core = unverified;
  EXPECT_EQ(gemm.judge(claim).status, Status::error);
  EXPECT_TRUE(mentions(gemm.judge(claim), "`exact` is required and the match is `bounded`"));
  claim.required = Match::bounded;
  EXPECT_EQ(gemm.judge(claim).status, Status::pass);
  EXPECT_EQ(gemm.judge(claim).accuracy->arithmetic, "sm89-precise (unverified) bound");
  compute_as(gemm, {unverified});
  EXPECT_EQ(gemm.judge(claim).accuracy->arithmetic, "sm89-precise (unverified)");
  scale_all(gemm.out.view, 1.02F);
  EXPECT_EQ(gemm.judge(claim).status, Status::fail);
}

TEST(GemmVerdict, ExactSumsLeaveNoRoomForOneLostProduct) {
  const GemmWorkload gemm = on_host(gemm_case(16, 16, 4096, tensor, precise, Data::ones, WideType::fp32));
  gemm.out.view.set(7, 7, 4095);
  EXPECT_EQ(gemm.judge(gemm.theirs(120)).accuracy->mismatches, 1);
}

TEST(GemmVerdict, TheFastBoundIsWeakAndNeverServesAPreciseCase) {
  const GemmWorkload gemm = on_host(gemm_case(16, 16, 4096, tensor, fast, Data::uniform));
  const Verdict right = gemm.judge(gemm.theirs());
  EXPECT_FALSE(is_weak(right));
  EXPECT_TRUE(mentions(right, "`fast` accumulation truncates"));
  EXPECT_TRUE(mentions(gemm.judge({.accumulate = precise}), "the bits of sm90-fast"));

  scale_all(gemm.out.view, 1.02F);
  const Verdict gained = gemm.judge(gemm.theirs());
  EXPECT_TRUE(is_weak(gained));
  EXPECT_TRUE(mentions(gained, "weak check"));
  EXPECT_NEAR(gained.accuracy->bound_width.value(), 0.3, 0.1);

  compute_as(gemm, {kNearFp32, fast});
  EXPECT_LT(gemm.judge(gemm.theirs()).accuracy->bound_width.value(), 0.01);
}

TEST(GemmVerdict, NanPassesOnlyWhereItIsRightAndWritten) {
  const GemmWorkload gemm = on_host(gemm_case(14, 3, 64, row, precise, Data::hazards));
  const Verdict right = gemm.judge(gemm.ours());
  EXPECT_EQ(right.reason, "");
  EXPECT_EQ(right.accuracy->non_finite, 6);
  gemm.out.view.set_code(5, 0, 0xFFFF);
  EXPECT_TRUE(mentions(gemm.judge(gemm.theirs()), "never written"));
  EXPECT_EQ(gemm.judge({}).status, Status::pass);
  gemm.out.view.set(5, 0, 1);
  EXPECT_EQ(gemm.judge({}).status, Status::fail);
}

TEST(GemmVerdict, ToleranceComparesWithWhatItNames) {
  const GemmWorkload gemm = on_host(gemm_case(16, 32, 256));
  const GemmWorkload baseline = on_host(gemm.spec);
  Claim claim = gemm.ours();
  const auto status = [&](const Tolerance& tolerance) {
    claim.tolerance = tolerance;
    return gemm.judge(claim).status;
  };
  EXPECT_EQ(status({.relative = 2e-3}), Status::pass);
  EXPECT_EQ(status({.relative = 1e-3}), Status::fail);
  EXPECT_EQ(status({.atol = 3, .against = Against::input}), Status::pass);
  EXPECT_EQ(status({.atol = 0.5, .rtol = 1e-4, .against = Against::input}), Status::fail);
  EXPECT_EQ(status({.rtol = 1e-7, .against = Against::cublaslt}), Status::error);
  claim.baseline = baseline.out.view;
  EXPECT_EQ(status({.rtol = 1e-7, .against = Against::cublaslt}), Status::pass);
  baseline.out.view.set_code(15, 31, baseline.out.view.code(15, 31) + 1);
  EXPECT_EQ(status({.rtol = 1e-7, .against = Against::cublaslt}), Status::fail);
  scale_all(gemm.out.view, 1.02F);
  EXPECT_EQ(status({.relative = 1}), Status::fail);
}

// One large product takes the tensor core's bits from all that follow it in a block.
TEST(GemmVerdict, AnExactPreciseResultCanExceedTheDefaultLimit) {
  std::vector<std::uint8_t> codes(128, encode(Element::e4m3, 2.75F));
  codes[0] = encode(Element::e4m3, 256);
  const Matrix operand = dense_matrix(codes.data(), Element::e4m3, 1, 128);
  const float out = 65536;
  GemmJudge judge(host_backend(), {{operand}, {operand}});
  const Verdict verdict = judge.judge(dense_matrix(&out, Element::fp32, 1, 1), {});
  EXPECT_EQ(verdict.accuracy->match, Match::exact);
  EXPECT_TRUE(mentions(verdict, "over the default limit"));
  EXPECT_EQ(judge.judge(dense_matrix(&out, Element::fp32, 1, 1), {.tolerance = Tolerance{0.02}}).status,
            Status::pass);
}

TEST(GemmVerdict, WideOperandsAreHeldToFp32Sums) {
  const GemmWorkload gemm = on_host(gemm_case(8, 16, 512));
  GemmJudge judge(host_backend(), {{gemm.x.wide}, {gemm.w.wide}});
  EXPECT_EQ(judge.judge(gemm.out.view, gemm.theirs()).status, Status::fail);
  for (int index = 0; index < 128; ++index) {
    float sum = 0;
    for (int k = 0; k < 512; ++k) sum += gemm.x.wide.at(index / 16, k) * gemm.w.wide.at(index % 16, k);
    gemm.out.view.set(0, index, sum);
  }
  const Verdict verdict = judge.judge(gemm.out.view, gemm.theirs());
  EXPECT_EQ(verdict.status, Status::pass);
  EXPECT_LT(verdict.accuracy->bound_width.value(), 0.005);
}

TEST(GemmJudging, ComputesEachProductOnce) {
  OtherBackend backend;
  const GemmWorkload gemm = on_host(gemm_case(16, 16, 256));
  GemmJudge judge(backend, gemm.inputs);
  for (const Claim& claim : {gemm.ours(), gemm.theirs(), gemm.ours(2), gemm.ours(), gemm.ours(2)}) {
    judge.judge(gemm.out.view, claim);
  }
  EXPECT_EQ(backend.products, 4);  // the exact one, the unquantized one and two models
}

TEST(GemmJudging, TakesAnotherJudgesArithmeticOnlyForItsBits) {
  Case spec = gemm_case(8, 40, 1024, row, fast);
  const GemmWorkload first = on_host(spec);
  spec.seed = 1;
  const GemmWorkload second = on_host(spec);
  GemmJudge leader(host_backend(), first.inputs);
  GemmJudge follower(host_backend(), second.inputs);
  EXPECT_FALSE(follower.judge_like(leader, second.out.view, second.theirs()));
  compute_as(first, {{}, fast, 2});
  leader.judge(first.out.view, first.theirs());
  EXPECT_FALSE(follower.judge_like(leader, second.out.view, second.theirs()));
  compute_as(second, {{}, fast, 2});
  EXPECT_FALSE(follower.judge_like(leader, second.out.view, {.accumulate = precise}));
  const Accuracy quick = *follower.judge_like(leader, second.out.view, second.theirs()).value().accuracy;
  const Accuracy full = *second.judge(second.theirs()).accuracy;
  EXPECT_EQ(quick.arithmetic, "sm90-fast-split2");
  EXPECT_EQ(quick.kernel_error, full.kernel_error);
  EXPECT_EQ(quick.quantization_error, full.quantization_error);
}

TEST(GemmJudging, GivesTheSameVerdictInLittleMemory) {
  const GemmWorkload gemm = on_host(gemm_case(21, 150, 130, block));
  gemm.out.view.set(20, 149, 1000);
  const Verdict whole = gemm.judge(gemm.theirs());
  for (const std::size_t elements : {70, 380}) {
    OtherBackend backend;
    backend.bytes = elements * 256;
    const Verdict in_windows = GemmJudge(backend, gemm.inputs).judge(gemm.out.view, gemm.theirs());
    EXPECT_GT(backend.products, 20);
    EXPECT_EQ(in_windows.reason, whole.reason);
    EXPECT_FLOAT_EQ(*in_windows.accuracy->kernel_error, *whole.accuracy->kernel_error);
  }
}

TEST(GemmJudging, TheHostCatchesADeviceThatApprovesOfItself) {
  OtherBackend backend;
  const GemmWorkload gemm = on_host(gemm_case(40, 300, 200, block));
  const auto verdicts = [&] {
    return std::array{GemmJudge(backend, gemm.inputs).judge(gemm.out.view, gemm.ours()),
                      judge_quantize(backend, gemm.w.wide, gemm.w.quantized, {})};
  };
  for (const Verdict& verdict : verdicts()) EXPECT_EQ(verdict.reason, "");
  backend.overlooks_misses = true;
  gemm.w.quantized.values.set_code(299, 199, gemm.w.quantized.values.code(299, 199) ^ 0xC0);
  for (const Verdict& verdict : verdicts()) EXPECT_TRUE(mentions(verdict, "suspect the GPU"));
}

TEST(Prediction, UsesRealValuesWithTheirOwnScales) {
  const GemmWorkload gemm = on_host(gemm_case(8, 130, 256, block, precise, Data::outliers));
  const Accuracy judged = *gemm.judge(gemm.ours()).accuracy;
  const auto measured = [&](const RealValues& real) {
    const Case spec = gemm_case(8, 130, 256, block);
    const OperandSample sample = sample_product(spec, x_problem(spec), w_problem(spec), real);
    return *GemmJudge(*sample.backend,
                      {sample.x.quantized, sample.w.quantized, {}, sample.x.wide, sample.w.wide})
                .judge(gemm.out.view, {.is_proven = true})
                .accuracy;
  };
  const Accuracy wide = measured({gemm.x.wide, gemm.w.wide});
  EXPECT_DOUBLE_EQ(*wide.quantization_error, *judged.quantization_error);
  EXPECT_EQ(wide.flushed_share, judged.flushed_share);
  const Accuracy stored = measured({.x = gemm.x.wide, .quantized_w = gemm.w.quantized});
  EXPECT_DOUBLE_EQ(*stored.kernel_error, *judged.kernel_error);
  EXPECT_LT(*stored.quantization_error, *judged.quantization_error);
}

}  // namespace
}  // namespace fp8bench::test
