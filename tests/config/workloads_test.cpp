#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "config/plans.hpp"
#include "formats/tensors/safetensors.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

class Weights : public testing::Test {
 protected:
  // Writes zeros of each tensor's type and shape.
  std::string write(std::string_view name, std::vector<Tensor> tensors) {
    static const std::vector<std::uint8_t> kZeros(1 << 16);
    for (Tensor& tensor : tensors) {
      const int bytes = tensor.dtype == "F32" ? 4 : tensor.dtype == "BF16" ? 2 : 1;
      tensor.bytes = std::span(kZeros).first(tensor.elements() * bytes);
    }
    return scratch_.write(name, serialize_safetensors(tensors));
  }

  ScratchDirectory scratch_;
  std::string wide_ =
      write("wide.safetensors",
            {{"up.weight", "BF16", {8, 4}}, {"down.weight", "BF16", {4, 8}}, {"norm.weight", "BF16", {4}}});
};

TEST_F(Weights, GiveACaseForEachMatrix) {
  EXPECT_EQ(ids_of(plan_of(R"({"op":["gemm","quantize"],"m":2,"tensors":["up*","u*"],"granularity":"row"})",
                           {{"weights", {wide_}}})),
            (Ids{"gemm/2x8x4/row/bf16/tensor=up.weight", "quantize/8x4/row/bf16/tensor=up.weight"}));
  const Plan plan = load_plan({.config = scratch_.write("c.json", R"({"weights":"wide.safetensors"})")});
  EXPECT_EQ(ids_of(plan),
            (Ids{"gemm/16x4x8/tensor/bf16/tensor=down.weight", "gemm/16x8x4/tensor/bf16/tensor=up.weight"}));
  EXPECT_EQ(plan.cases[0].weights.value_or(TensorSource{}).path, wide_);
  EXPECT_EQ(plan.inputs.back(), wide_);
  EXPECT_PRED2(contains, refusal_of(R"({"op":"quantize","m":1,"weights":"w"})"), "`m` is not used");
  EXPECT_PRED2(contains, refusal_of(R"({"tensors":"nothing"})", {{"weights", {wide_}}}),
               "c.json:1:2: tensors: ");
}

TEST_F(Weights, TakeTheirMFromActivations) {
  const std::string inputs = write("x.safetensors", {{"hidden", "BF16", {2, 3, 4}}});
  const Plan plan = plan_of("{}", {{"weights", {wide_}}, {"activations", {inputs}}});
  EXPECT_EQ(ids_of(plan), Ids{"gemm/6x8x4/tensor/bf16/activations=hidden/tensor=up.weight"});
  EXPECT_PRED2(contains, plan.notes.at(0), "down.weight");
}

TEST_F(Weights, InFp8SetTheFormatAndGranularity) {
  const std::string fp8 = write("fp8.safetensors", {{"a.weight", "F8_E4M3", {256, 256}},
                                                    {"a.weight_scale_inv", "F32", {2, 2}},
                                                    {"b.weight", "F8_E5M2", {8, 4}},
                                                    {"b.weight_scale", "BF16", {8, 1}},
                                                    {"b.input_scale", "F32", {1}}});
  EXPECT_EQ(
      ids_of(plan_of(R"({"m":1})", {{"weights", {fp8}}})),
      (Ids{"gemm/1x256x256/block/bf16/tensor=a.weight",
           "gemm/1x8x4/tensor/bf16/scale=static/tensor=b.weight/weight_format=e5m2/weight_granularity=row"}));
  EXPECT_EQ(ids_of(plan_of(R"({"m":1,"granularity":["row","block"]})", {{"weights", {fp8}}})),
            (Ids{"gemm/1x256x256/block/bf16/tensor=a.weight",
                 "gemm/1x8x4/row/bf16/tensor=b.weight/weight_format=e5m2"}));
}

TEST_F(Weights, FromTwoFilesCannotShareAnId) {
  const std::string other = write("other.safetensors", {{"up.weight", "BF16", {8, 4}}});
  EXPECT_PRED2(
      contains,
      refusal_of(fmt::format(R"({{"sweeps":[{{"weights":"{}"}},{{"weights":"{}"}}]}})", wide_, other)),
      "from other files");
}

}  // namespace
}  // namespace fp8bench::test
