// Samples of real values, against the same cases taken whole.
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "base/core/names.hpp"
#include "formats/weights/token_errors.hpp"
#include "numerics/sample/host_operand.hpp"
#include "ops/host_case.hpp"
#include "support/paths.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

OwnedTensor normal_tensor(int64_t rows, int64_t columns, unsigned seed) {
  OwnedTensor tensor = filled("F32", {rows, columns});
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::generate_n(tensor.values<float>(), rows * columns, [&] { return normal(random); });
  return tensor;
}

float& element(OwnedTensor& tensor, int64_t row, int64_t column) {
  return tensor.values<float>()[row * tensor.shape[1] + column];
}

TEST(RowSample, TakesHeavyRowsForCertainAndEstimatesSums) {
  std::mt19937 random(1);
  for (const double tail : {0.1, 1.0, 3.0}) {
    std::lognormal_distribution<double> size(0, tail);
    std::vector<double> shares(5000);
    std::generate(shares.begin(), shares.end(), [&] { return size(random); });
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    shares[1234] = total;
    const RowSample sample = sample_by_share(shares, 200);
    ASSERT_EQ(sample.rows.size(), 200U);
    EXPECT_EQ(sample.row(0), 1234);
    double others = 0;
    for (int64_t at = 1; at < sample.count; ++at) others += sample.weight(at) * shares[sample.row(at)];
    EXPECT_NEAR(others / sample.weight(0) / total, 1, 0.01) << tail;
  }
}

TEST(RowSample, AnEvenOneFollowsNoPeriod) {
  const RowSample sample = sample_evenly(4096, 512);
  EXPECT_TRUE(std::is_sorted(sample.rows.begin(), sample.rows.end(), std::less_equal<>()));
  EXPECT_LT(sample.rows.back(), 4096);
  EXPECT_NEAR(std::count_if(sample.rows.begin(), sample.rows.end(), [](int64_t row) { return row % 8 == 0; }),
              64, 25);
}

TEST(RowSample, KeepsTheScalesOfTheWholeMatrix) {
  OwnedTensor values = normal_tensor(300, 200, 2);
  const ScaledMatrix real{dense_matrix(values.bytes.data(), Element::fp32, 300, 200)};
  const RowSample some{3, {299, 5, 130}};
  for (const auto& [granularity, name] : names_of(Granularity{})) {
    const Case spec{.m = 300, .k = 200, .granularity = granularity};
    const HostOperand whole = host_operand(spec, Input::x, tensor_problem(spec), real, {300});
    const HostOperand part = host_operand(spec, Input::x, tensor_problem(spec), real, some);
    for (int64_t at = 0; at < some.count * 200; ++at) {
      ASSERT_EQ(part.quantized.dequantized(at / 200, at % 200),
                whole.quantized.dequantized(some.row(at / 200), at % 200))
          << name;
    }
  }
}

class RealLayer : public testing::Test {
 protected:
  Case case_on(const OwnedTensor& x, const OwnedTensor& w, Granularity granularity) {
    const std::string own =
        scratch_.write(std::to_string(++files_), file_content({{"l.weight", w}, {"l.input", x}}));
    return {.op = "linear",
            .m = x.shape[0],
            .n = w.shape[0],
            .k = w.shape[1],
            .granularity = granularity,
            .weight_granularity = granularity,
            .weights = TensorSource{own, "l.weight"},
            .activations = TensorSource{own, "l.input"}};
  }

  static void expect_sound(Case spec, double margin) {
    const Verdict sampled = predicted(spec);
    spec.sample = false;
    const Verdict whole = predicted(spec);
    EXPECT_TRUE(sampled.sampled);
    EXPECT_FALSE(whole.sampled);
    EXPECT_EQ(whole.accuracy.value().checked, spec.m * (spec.n > 0 ? spec.n : spec.k));
    EXPECT_NEAR(sampled.accuracy.value().quantization_error.value() /
                    whole.accuracy.value().quantization_error.value(),
                1, margin);
  }

 private:
  ScratchDirectory scratch_;
  int files_ = 0;
};

// As in language models, one value of one token meets one large weight. Both set their scales, so they are
// quantized exactly, and the whole output's error is far below that of any other token.
TEST_F(RealLayer, OneTokenAndOneChannelMayHoldTheEnergy) {
  OwnedTensor x = normal_tensor(900, 128, 3);
  OwnedTensor w = normal_tensor(700, 128, 4);
  element(x, 451, 77) = 4096;
  element(w, 333, 77) = 128;
  for (const Granularity granularity : {Granularity::tensor, Granularity::block})
    expect_sound(case_on(x, w, granularity), 0.1);
}

TEST_F(RealLayer, OneRowMayHoldATensorsEnergyOrAnInfinity) {
  OwnedTensor w = normal_tensor(9000, 1024, 5);
  const auto quantizing = [&] {
    Case spec = case_on(normal_tensor(1, 1, 0), w, Granularity::row);
    spec.op = "quantize";
    spec.m = std::exchange(spec.n, 0);
    spec.dtype = WideType::fp16;
    spec.activations.reset();
    return spec;
  };
  element(w, 4001, 9) = 57344;
  expect_sound(quantizing(), 0.05);
  element(w, 8002, 9) = 1e5;
  EXPECT_EQ(predicted(quantizing()).accuracy.value().non_finite, 1024);
}

TEST_F(RealLayer, ErrorsAreGivenTokenByToken) {
  // With one scale for all, the first token flushes the second. The third is padding.
  const OwnedTensor x = floats({3, 2}, {0x1p20F, 0x1p20F, 1, 1, 0, 0});
  const Case spec = case_on(x, floats({1, 2}, {1}), Granularity::tensor);
  const TokenErrors together = token_errors(spec);
  ASSERT_EQ(together.sorted.size(), 2U);
  EXPECT_NEAR(together.median(), 0, 1e-6);
  EXPECT_EQ(together.p99(), 1);
  EXPECT_FALSE(together.sampled);
  EXPECT_NEAR(token_errors(spec, /*batch=*/1).p99(), 0, 1e-6);
  EXPECT_EQ(
      token_errors(case_on(floats({1, 2}, {INFINITY, 1}), floats({1, 2}, {1}), Granularity::row)).median(),
      INFINITY);
}

TEST_F(RealLayer, SampledTokenErrorsAreThoseOfAll) {
  OwnedTensor w = normal_tensor(2200, 256, 7);
  for (int64_t column = 0; column < 256; ++column) element(w, 1111, column) *= 30;
  Case spec = case_on(normal_tensor(700, 256, 6), w, Granularity::row);
  const TokenErrors sampled = token_errors(spec);
  spec.sample = false;
  const TokenErrors whole = token_errors(spec);
  EXPECT_TRUE(sampled.sampled);
  EXPECT_FALSE(whole.sampled);
  EXPECT_EQ(whole.sorted.size(), 700U);
  EXPECT_NEAR(sampled.median() / whole.median(), 1, 0.03);
  EXPECT_NEAR(sampled.p99() / whole.p99(), 1, 0.1);
  EXPECT_NEAR(token_errors({.op = "linear", .m = 4096, .n = 4096, .k = 256}, 32).median(), 0.037, 0.002);
}

TEST(Prediction, GivesTheErrorsMeasuredOnAnH100) {
  struct Row {
    Data data;
    int64_t k;
    Accumulate accumulate;
    double error;
  };
  for (const Row& measured : {Row{Data::normal, 4096, Accumulate::fast, 1.3e-3},
                              Row{Data::normal, 4096, Accumulate::precise, 1.3e-4},
                              Row{Data::uniform, 4096, Accumulate::fast, 6.6e-2},
                              Row{Data::uniform, 8192, Accumulate::fast, 1.3e-1},
                              Row{Data::uniform, 8192, Accumulate::precise, 5e-4}}) {
    const Case spec{.m = 24,
                    .n = 32,
                    .k = measured.k,
                    .dtype = WideType::fp32,
                    .scale_source = ScaleSource::given,
                    .accumulate = measured.accumulate,
                    .data = measured.data};
    const Verdict verdict = predicted(spec);
    EXPECT_EQ(verdict.status, Status::pass);
    EXPECT_FALSE(verdict.accuracy->match);
    EXPECT_NEAR(verdict.accuracy->kernel_error.value() / measured.error, 1, 0.15) << measured.error;
  }
}

TEST(Prediction, SamplesWhatIsLargeAndSaysSo) {
  constexpr int64_t kHuge = 2147483647;
  for (const Case& spec : {Case{.m = kHuge,
                          .n = kHuge,
                          .k = 4096,
                          .granularity = Granularity::block,
                          .weight_granularity = Granularity::block},
                           Case{.op = "quantize",
                           .m = kHuge,
                           .k = kHuge,
                           .dtype = WideType::fp32,
                           .granularity = Granularity::column}}) {
    const Verdict verdict = predicted(spec);
    EXPECT_TRUE(verdict.sampled && verdict.notes.at(0).starts_with("predicted from a sample of"));
    EXPECT_NEAR(verdict.accuracy->quantization_error.value(), spec.op == "gemm" ? 0.037 : 0.026, 0.002);
  }
  EXPECT_TRUE(predicted({.m = 10, .n = 128, .k = 128}).notes.empty());
  EXPECT_EQ(predicted({.n = kHuge}, 100).accuracy->arithmetic, "sm100-precise (unverified)");
}

}  // namespace
}  // namespace fp8bench::test
