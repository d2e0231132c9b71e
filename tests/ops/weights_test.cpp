// Real weights and activations, as the CPU's rows and the GPU's operands get them.
#include <gtest/gtest.h>

#include <utility>

#include "ops/host_case.hpp"
#include "support/paths.hpp"
#include "support/refusal.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

class Weights : public testing::Test {
 protected:
  // A GEMM on the tensor "l.weight", and on "l.input" if there is one.
  Case case_on(const TensorMap& tensors, Granularity granularity) {
    const std::string path = scratch_.write(std::to_string(++files_) + ".safetensors", file_content(tensors));
    const std::vector<int64_t>& shape = tensors.at("l.weight").shape;
    Case spec{.m = 3,
              .n = shape[0],
              .k = shape[1],
              .dtype = WideType::fp32,
              .granularity = granularity,
              .weight_granularity = granularity,
              .weights = TensorSource{path, "l.weight"}};
    if (tensors.contains("l.input")) spec.activations = {path, "l.input"};
    return spec;
  }

 private:
  ScratchDirectory scratch_;
  int files_ = 0;
};

TEST(Prediction, FollowsTheTargetSmAndTheTolerance) {
  Case spec{.m = 4,
            .n = 4,
            .k = 2048,
            .accumulate = Accumulate::fast,
            .data = Data::uniform,
            .tolerance = Tolerance{.relative = 0.005}};
  EXPECT_EQ(predicted(spec).status, Status::fail);
  EXPECT_EQ(predicted(spec, 100).status, Status::pass);
}

TEST_F(Weights, AnOutlierFlushesLessWithFinerScales) {
  const TensorMap tensors{{"l.weight", floats({2, 2}, {1e6F, 1e6F, 1, 1})}};
  EXPECT_EQ(predicted(case_on(tensors, Granularity::tensor)).accuracy.value().flushed_share, 0.5);
  EXPECT_EQ(predicted(case_on(tensors, Granularity::row)).accuracy.value().flushed_share, 0.0);
}

TEST_F(Weights, ALargeMatrixIsSampledAndSaysSo) {
  Case spec = case_on({{"l.weight", filled("BF16", {256, 16385}, 0x3F)}}, Granularity::block);
  spec.op = "quantize";
  spec.m = std::exchange(spec.n, 0);
  const Verdict verdict = predicted(spec);
  EXPECT_EQ(verdict.accuracy.value().checked, 255 * 16385);
  EXPECT_EQ(verdict.notes.back(), "predicted from a sample of 255 x 16385 elements");
}

TEST_F(Weights, WideValuesAreConvertedAndActivationsRepeat) {
  const HostCase host(case_on({{"l.weight", {"BF16", {1, 2}, {0x80, 0x3F, 0x00, 0xC0}}},
                               {"l.input", floats({2, 1, 2}, {1, 2, 3, 4})}},
                              Granularity::row));
  EXPECT_EQ(host.values("w_wide"), (std::vector<float>{1, -2}));
  EXPECT_EQ(host.values("w"), (std::vector<float>{224, -448}));
  EXPECT_EQ(host.values("x_wide"), (std::vector<float>{1, 2, 3, 4, 1, 2}));
}

TEST_F(Weights, AreAQuantizersInput) {
  Case spec = case_on({{"l.weight", floats({1, 2}, {1, -2})}}, Granularity::row);
  spec.op = "quantize";
  spec.m = std::exchange(spec.n, 0);
  EXPECT_EQ(HostCase(spec).values("x_wide"), (std::vector<float>{1, -2}));
}

TEST_F(Weights, StoredScalesLieAsTheKernelsWantThem) {
  const TensorMap tensors{{"l.weight", filled("F8_E4M3", {129, 130}, 0x38)},
                          {"l.weight_scale_inv", {"F8_E8M0", {2, 2}, {127, 128, 129, 130}}}};
  const HostCase stored(case_on(tensors, Granularity::block));
  EXPECT_EQ(stored.values("w"), std::vector<float>(129 * 130, 1));
  const float* scales = stored.tensors.data<float>("w_scale");
  EXPECT_EQ(std::vector(scales, scales + 8), (std::vector<float>{1, 2, 0, 0, 4, 8, 0, 0}));
  EXPECT_EQ(stored.values("w_wide").back(), 8);

  const HostCase requantized(case_on(tensors, Granularity::row));
  EXPECT_EQ(requantized.values("w").back(), 448);
  EXPECT_EQ(requantized.values("w_wide"), stored.values("w_wide"));
  EXPECT_EQ(requantized.notes.size(), 1U);
}

TEST_F(Weights, AStaticCaseTakesTheCheckpointsInputScale) {
  // At this scale x saturates at 224, half of its value.
  TensorMap tensors{{"l.weight", filled("F8_E4M3", {2, 16}, 0x38)},
                    {"l.weight_scale", floats({}, {3})},
                    {"l.input_scale", floats({1}, {0.5F})},
                    {"l.input", floats({3, 16}, {448})}};
  const auto error_of = [](const Case& spec) {
    return predicted(spec).accuracy.value().quantization_error.value();
  };
  Case spec = case_on(tensors, Granularity::tensor);
  EXPECT_EQ(HostCase(spec).values("x_scale").front(), 1);
  EXPECT_NEAR(error_of(spec), 0, 1e-6);
  spec.scale_source = ScaleSource::calibrated;
  EXPECT_EQ(HostCase(spec).values("x_scale").front(), 0.5F);
  EXPECT_NEAR(error_of(spec), 0.5, 1e-6);

  tensors["l.input_scale"] = floats({}, {0});
  spec.weights = case_on(tensors, Granularity::tensor).weights;
  EXPECT_TRUE(refused([&] { predicted(spec); }, "finite and above 0"));
}

TEST_F(Weights, AnExpertHasItsOwnValuesScalesAndInput) {
  // Two experts of 3 x 2, stored as [E,K,N]. The codes are 1, 2, 4, 8, 16 and 32.
  const TensorMap tensors{
      {"l.weight", floats({3, 2}, {0})},
      {"experts.up_proj", {"F8_E4M3", {2, 2, 3}, {0, 0, 0, 0, 0, 0, 0x38, 0x40, 0x48, 0x50, 0x58, 0x60}}},
      {"experts.up_proj_scale", {"U8", {2, 1, 3}, {0, 0, 0, 127, 128, 126}}},
      {"experts.up_proj_input_scale", floats({2}, {1, 0.25F})},
      {"experts.up_proj.input", floats({2, 1, 2}, {0, 0, 5, 6})}};
  Case spec = case_on(tensors, Granularity::tensor);
  const std::string path = spec.weights.value().path;
  spec.m = 1;
  spec.weights = {path, "experts.up_proj.1"};
  spec.activations = {path, "experts.up_proj.input.1"};
  spec.weight_granularity = Granularity::row;
  spec.scale_source = ScaleSource::calibrated;
  const HostCase host(spec);
  EXPECT_EQ(host.values("w"), (std::vector<float>{1, 8, 2, 16, 4, 32}));
  EXPECT_EQ(host.values("w_wide"), (std::vector<float>{1, 8, 4, 32, 2, 16}));
  EXPECT_EQ(host.values("x_wide"), (std::vector<float>{5, 6}));
  EXPECT_EQ(host.values("x_scale").front(), 0.25F);
  EXPECT_EQ(host.notes.front(), "the experts are stored as [E,K,N]");
}

TEST_F(Weights, AFileThatDoesNotFitTheCaseIsRefused) {
  Case spec = case_on({{"l.weight", floats({2, 2}, {1})}}, Granularity::row);
  spec.k = 3;
  EXPECT_TRUE(refused([&] { const HostCase host(spec); }, "does not fit the case"));
}

}  // namespace
}  // namespace fp8bench::test
