#include "tensors/checkpoint.hpp"

#include <gtest/gtest.h>

#include "support/paths.hpp"
#include "support/refusal.hpp"
#include "support/tensor_files.hpp"
#include "tensors/scale_layout.hpp"

namespace fp8bench::test {
namespace {

std::string names_of(const std::vector<MatrixInfo>& matrices) {
  std::string names;
  for (const MatrixInfo& matrix : matrices) names += matrix.name + ' ';
  return names;
}

class CheckpointTest : public testing::Test {
 protected:
  Checkpoint open(const TensorMap& tensors) {
    return Checkpoint(scratch.write("model.safetensors", file_content(tensors)));
  }

  ScratchDirectory scratch;
};

TEST_F(CheckpointTest, ListsWeightMatricesInNaturalOrder) {
  Checkpoint checkpoint = open({{"h.10.weight", filled("BF16", {4, 8})},
                                {"h.2.weight", filled("F8_E4M3", {4, 8})},
                                {"h.2.weight_scale", filled("F32", {4, 1})},
                                {"h.2.bias", filled("BF16", {4})},
                                {"h.2.ids", filled("I32", {4, 8})}});
  EXPECT_EQ(names_of(checkpoint.matrices("*")), "h.2.weight h.10.weight ");
  const MatrixInfo wide = checkpoint.matrices("h.1?.*").front();
  EXPECT_EQ(wide.rows, 4);
  EXPECT_EQ(wide.columns, 8);
  EXPECT_EQ(wide.wide, WideType::bf16);
  EXPECT_TRUE(refused([&] { checkpoint.matrices("h.10.wieght"); }, "such as 'h.10.weight'"));
  EXPECT_TRUE(refused([&] { checkpoint.matrices("*.bias"); }, "only tensors such as 'h.2.bias' (BF16 [4])"));
}

TEST_F(CheckpointTest, KnowsTheScalesOfEveryFamily) {
  const std::vector<std::tuple<std::string, OwnedTensor, Granularity>> families{
      {"l.weight_scale_inv", filled("F32", {2, 3}), Granularity::block},
      {"l.weight_scale_inv", filled("F8_E8M0", {2, 3}), Granularity::block},
      {"l.weight_scale", filled("BF16", {1}), Granularity::tensor},
      {"l.weight_scale", filled("BF16", {130, 1}), Granularity::row},
      {"l.weight_scale", filled("BF16", {2, 3}), Granularity::block},
      {"l.weight_scale", filled("F32", {}), Granularity::tensor},
      {"l.weight_scale", filled("F32", {130}), Granularity::row},
      {"l.weight_scale", filled("F32", {2, 1, 3, 1}), Granularity::block},
  };
  for (const auto& [name, scales, granularity] : families) {
    const StoredFp8 stored =
        open(
            {{"l.weight", filled("F8_E4M3", {130, 300})}, {name, scales}, {"l.input_scale", floats({}, {1})}})
            .matrix("l.weight")
            .fp8.value();
    EXPECT_EQ(stored.granularity, granularity) << name;
    EXPECT_EQ(stored.scale_name, name);
    EXPECT_EQ(stored.input_scale_name, "l.input_scale");
  }
}

TEST_F(CheckpointTest, RefusesScalesThatDoNotFit) {
  const auto refuses = [&](const std::string& name, const OwnedTensor& scales, const std::string& cause) {
    return refused(
        [&] {
          open({{"w", filled("F8_E4M3", {130, 300})}, {name, scales}}).matrices("w");
        },
        cause);
  };
  EXPECT_TRUE(refuses("other", filled("F32", {}), "its scales are missing"));
  EXPECT_TRUE(refuses("w_scale", filled("F32", {3, 2}), "one for each 128x128 block"));
  EXPECT_TRUE(refuses("w_scale", filled("I32", {}), "is not fp32"));
}

TEST_F(CheckpointTest, OpensOnlyTheShardsInUse) {
  scratch.write("a.safetensors", file_content({{"w", filled("F8_E5M2", {2, 2})}}));
  scratch.write("b.safetensors", file_content({{"w_scale", floats({}, {1})}}));
  scratch.write("model.safetensors.index.json",
                "\xEF\xBB\xBF"
                R"({"metadata": {"total_size": 8}, "weight_map":
      {"w": "a.safetensors", "w_scale": "b.safetensors", "v": "absent.safetensors", "u": "a.safetensors"}})");
  Checkpoint checkpoint(scratch.path());
  EXPECT_EQ(checkpoint.matrices("w*").front().fp8.value().format, Fp8Format::e5m2);
  EXPECT_TRUE(refused([&] { checkpoint.matrices("v"); }, "absent.safetensors: cannot read it"));
  EXPECT_TRUE(refused([&] { checkpoint.matrices("u"); }, "a.safetensors: the tensor 'u' is missing"));
}

TEST_F(CheckpointTest, RefusesABadFolder) {
  const auto open_folder = [&] { Checkpoint{scratch.path()}; };
  EXPECT_TRUE(refused(open_folder, "holds no .safetensors file"));
  for (const char* name : {"a.safetensors", "b.safetensors"}) {
    scratch.write(name, file_content({{"w", filled("BF16", {2, 2})}}));
  }
  EXPECT_TRUE(refused(open_folder, "both hold 'w'"));
  for (const auto& [index, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{}", "no weight_map"},
           {R"({"weight_map": {"w": 1}})", "one file for 'w'"},
           {R"({"weight_map": {"w": "x/../../a.safetensors"}})", "outside the checkpoint's folder"}}) {
    scratch.write("model.safetensors.index.json", index);
    EXPECT_TRUE(refused(open_folder, cause));
  }
}

TEST_F(CheckpointTest, FindsActivationsByNameOrElseByWidth) {
  Checkpoint inputs = open(
      {{"up.input", filled("BF16", {2, 3, 8})}, {"a", filled("F32", {5, 8})}, {"b", filled("F16", {7, 4})}});
  EXPECT_EQ(inputs.activations_for({"up.weight", 1, 8}).rows, 6);
  EXPECT_EQ(inputs.activations_for({"down.weight", 1, 4}).name, "b");
  EXPECT_TRUE(refused([&] { inputs.activations_for({"gate.weight", 1, 8}); }, "no tensor 'gate.input'"));
  EXPECT_TRUE(refused([&] { inputs.activations_for({"up.weight", 1, 4}); }, "needs rows of 4 values"));
}

TEST(ScaleLayouts, FollowTheShapeAsItStandsFirst) {
  const auto first = [](const std::vector<int64_t>& shape, int64_t rows, int64_t columns) {
    return scale_layouts({.shape = shape}, rows, columns).at(0);
  };
  EXPECT_EQ(first({1, 200}, 200, 200), ScaleLayout{Granularity::column});
  EXPECT_EQ(first({200, 1}, 200, 200), ScaleLayout{Granularity::row});
  EXPECT_EQ(first({200}, 200, 200), ScaleLayout{Granularity::row});
  EXPECT_EQ(first({1, 200}, 200, 64), ScaleLayout{Granularity::row});
  EXPECT_EQ(first({4, 8, 1}, 32, 64), ScaleLayout{Granularity::row});
  EXPECT_EQ(first({4, 8}, 32, 200), ScaleLayout{Granularity::row});
  EXPECT_EQ(first({4, 8, 2}, 32, 64), (ScaleLayout{Granularity::group, 32}));
  EXPECT_TRUE(scale_layouts({.shape = {2, 32}}, 32, 256).empty());
}

}  // namespace
}  // namespace fp8bench::test
