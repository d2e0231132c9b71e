#include "formats/tensors/checkpoint.hpp"

#include <gtest/gtest.h>

#include "base/core/names.hpp"
#include "formats/tensors/activations.hpp"
#include "formats/tensors/scale_shapes.hpp"
#include "support/paths.hpp"
#include "support/refusal.hpp"
#include "support/tensor_files.hpp"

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

  // Such as "block", "group 32" or the refusal.
  std::string layout_of(const std::vector<int64_t>& weight, const std::vector<int64_t>& scales) {
    try {
      const StoredFp8 stored = open({{"w", filled("F8_E4M3", weight)}, {"w_scale", filled("F32", scales)}})
                                   .matrices("w")
                                   .front()
                                   .fp8.value();
      return std::string(name_of(granularity_of(stored.scaling))) +
             (stored.scaling.is_group() ? " " + std::to_string(stored.scaling.columns) : "");
    } catch (const InputError& error) {
      return error.what();
    }
  }

  void declare(const std::string& scheme) {
    scratch.write("config.json", R"({"limit": Infinity, "quantization_config": )" + scheme + "}");
  }

  ScratchDirectory scratch;
};

bool has_text(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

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
      {"l.weight_scale_inv", filled("U8", {130, 10}), Granularity::group},
      {"l.scale", filled("F8_E8M0", {2, 3}), Granularity::block},
      {"l.qscale_weight", filled("BF16", {}), Granularity::tensor},
      {"l.scale_weight", filled("F32", {1}), Granularity::tensor},
  };
  for (const auto& [name, scales, granularity] : families) {
    const StoredFp8 stored =
        open(
            {{"l.weight", filled("F8_E4M3", {130, 300})}, {name, scales}, {"l.input_scale", floats({}, {1})}})
            .matrix("l.weight")
            .fp8.value();
    EXPECT_EQ(granularity_of(stored.scaling), granularity) << name;
    EXPECT_EQ(stored.scale_name, name);
    EXPECT_EQ(stored.input_scale_name, "l.input_scale");
  }
}

TEST_F(CheckpointTest, ReadsTorchaoAndReportsWhatAConfigAsksInVain) {
  declare(R"({"quant_method": "fbgemm_fp8", "activation_scale_ub": 1200.0, "activation_scheme": "static"})");
  Checkpoint checkpoint =
      open({{"l._weight_qdata", filled("F8_E4M3", {4, 8})}, {"l._weight_scale", filled("F32", {4, 1})}});
  EXPECT_EQ(checkpoint.matrices("*").at(0).fp8.value().scaling, kPerRow);
  const std::vector<std::string> notes = checkpoint.notes();
  ASSERT_EQ(notes.size(), 2U);
  EXPECT_PRED2(has_text, notes[0], "there is no input_scale");
  EXPECT_PRED2(has_text, notes[1], "activation_scale_ub 1200");
}

TEST_F(CheckpointTest, KnowsTheInputScalesOfEveryFamily) {
  for (const char* name : {"l.activation_scale", "l.qscale_act", "l.scale_input"}) {
    Checkpoint checkpoint = open({{"l.weight", filled("F8_E4M3", {4, 8})},
                                  {"l.weight_scale_inv", floats({}, {1})},
                                  {name, floats({1, 1}, {1})}});
    const std::vector<MatrixInfo> found = checkpoint.matrices("*");
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].fp8.value().scaling, kPerTensor);
    EXPECT_EQ(found[0].fp8.value().input_scale_name, name);
    EXPECT_TRUE(checkpoint.notes().empty());
  }
}

TEST_F(CheckpointTest, MatchesScalesByTheirWholeShape) {
  // Each of these has one scale for each row, by count.
  EXPECT_EQ(layout_of({128, 16384}, {1, 1, 128, 1}), "block");
  EXPECT_EQ(layout_of({128, 16384}, {1, 128}), "block");
  EXPECT_EQ(layout_of({256, 16384}, {2, 1, 128, 1}), "block");
  EXPECT_EQ(layout_of({128, 16384}, {128, 1}), "row");
  EXPECT_EQ(layout_of({128, 16384}, {128}), "row");
  EXPECT_EQ(layout_of({128, 256}, {1, 128}), "row");
  EXPECT_PRED2(has_text, layout_of({128, 1024}, {4, 32}), "only as E8M0");
  EXPECT_PRED2(has_text, layout_of({128, 1024}, {128, 1, 1, 1}), "is not one scale");
  EXPECT_PRED2(has_text, layout_of({256, 256}, {1, 256}), "is not one scale");
  EXPECT_PRED2(has_text, layout_of({256, 256}, {4}), "is not one scale");
  EXPECT_EQ(layout_of({16, 128}, {16, 4}), "group 32");
  // Stacks, the first two with as many experts as rows.
  EXPECT_EQ(layout_of({16, 16, 256}, {16}), "tensor");
  EXPECT_EQ(layout_of({16, 16, 256}, {16, 16}), "row");
  EXPECT_EQ(layout_of({2, 256, 384}, {}), "tensor");
  EXPECT_EQ(layout_of({2, 256, 384}, {2, 2, 3}), "block");
  EXPECT_PRED2(has_text, layout_of({2, 256, 384}, {2, 3}), "is not one scale");
}

TEST_F(CheckpointTest, FollowsTheQuantizationConfig) {
  declare(R"({"weight_block_size": [96, 96]})");
  EXPECT_PRED2(has_text, layout_of({192, 192}, {2, 2}), "each 96x96 block, which no kernel");
  declare(R"({"weight_block_size": [128, 128]})");
  EXPECT_EQ(layout_of({100, 100}, {1, 1}), "block");
  EXPECT_EQ(layout_of({256, 256}, {}), "tensor");
  EXPECT_PRED2(has_text, layout_of({128, 16384}, {128}), "as the quantization_config in config.json says");
  declare(R"({"config_groups": {"a": {"weights": {"type": "float", "num_bits": 8, "strategy": "channel"}},
                                "b": {"weights": {"type": "int", "num_bits": 4, "strategy": "group", "group_size": 128}}}})");
  EXPECT_EQ(layout_of({128, 16384}, {1, 128}), "row");
  EXPECT_PRED2(has_text, layout_of({4, 256}, {4, 2}), "is not one for each row, as");
  declare(R"({"weight_block_size": [128, 0]})");
  EXPECT_PRED2(has_text, layout_of({4, 4}, {}), "config.json: its weight_block_size has a size");
  declare("{");
  EXPECT_PRED2(has_text, layout_of({4, 4}, {}), "config.json: it is not a valid JSON object");

  declare(R"({"activation_scheme": "dynamic"})");
  Checkpoint checkpoint = open({{"l.weight", filled("F8_E4M3", {4, 8})},
                                {"l.weight_scale", floats({}, {1})},
                                {"l.input_scale", floats({}, {1})}});
  EXPECT_EQ(checkpoint.matrices("*").front().fp8.value().input_scale_name, "");
  EXPECT_PRED2(has_text, checkpoint.notes().at(0), "l.input_scale");
}

enum Way { plain, transposed, unknown };

Way way_of(const MatrixInfo& info) {
  return info.order_from == OrderFrom::nothing ? unknown : info.is_transposed ? transposed : plain;
}

TEST_F(CheckpointTest, TellsWhichWayRoundAMatrixLies) {
  const auto way = [&](const TensorMap& tensors, const std::string& name, WeightOrder order = {}) {
    return way_of(open(tensors).matrix(name, order));
  };
  const OwnedTensor wide = filled("F32", {8, 24});
  const OwnedTensor square = filled("F32", {8, 8});
  EXPECT_EQ(way({{"a.weight", wide}}, "a.weight"), plain);
  EXPECT_EQ(way({{"a.weight", wide}}, "a.weight", WeightOrder::kn), transposed);
  EXPECT_EQ(way({{"q_proj.weight", wide}}, "q_proj.weight", WeightOrder::kn), plain);
  EXPECT_EQ(way({{"a.weight", wide}, {"a.bias", filled("F32", {24})}}, "a.weight", WeightOrder::nk),
            transposed);
  EXPECT_EQ(way({{"a.kernel", wide}}, "a.kernel"), transposed);
  EXPECT_EQ(way({{"a", wide}}, "a"), unknown);
  EXPECT_EQ(way({{"c_attn.weight", wide}}, "c_attn.weight"), unknown);
  for (const auto& [outputs, expected] : {std::pair{24, transposed}, {8, plain}}) {
    const TensorMap block{
        {"c_attn.weight", wide}, {"c_attn.bias", filled("F32", {outputs})}, {"c_proj.weight", square}};
    EXPECT_EQ(way(block, "c_proj.weight"), expected) << "its neighbour tells";
  }
  scratch.write("config.json", R"({"model_type": "gpt2"})");
  EXPECT_EQ(way({{"c_proj.weight", square}}, "c_proj.weight"), transposed);
  EXPECT_EQ(way({{"wte.weight", wide}}, "wte.weight"), plain);
  scratch.write("config.json", R"({"model_type": "gpt_bigcode", "n_embd": 24})");
  EXPECT_EQ(way({{"c_attn.weight", wide}}, "c_attn.weight"), plain);
}

TEST_F(CheckpointTest, TellsWhichWayRoundExpertsAreStacked) {
  const auto shape_of = [&](const TensorMap& tensors, const std::string& name) {
    const MatrixInfo info = open(tensors).matrix(name);
    return std::tuple(info.rows, info.columns, way_of(info));
  };
  const auto stack = [](int64_t rows, int64_t columns) { return filled("BF16", {2, rows, columns}); };
  // The hidden size is 8, and so is the intermediate one: the down projection is square.
  const TensorMap by_rows{{"e.gate_up_proj", stack(16, 8)}, {"e.down_proj", stack(8, 8)}};
  const TensorMap by_columns{{"e.gate_up_proj", stack(8, 16)}, {"e.down_proj", stack(8, 8)}};
  EXPECT_EQ(shape_of(by_rows, "e.gate_up_proj.1"), std::tuple(16, 8, plain));
  EXPECT_EQ(shape_of(by_rows, "e.down_proj.1"), std::tuple(8, 8, plain));
  EXPECT_EQ(shape_of(by_columns, "e.gate_up_proj.1"), std::tuple(16, 8, transposed));
  EXPECT_EQ(shape_of(by_columns, "e.down_proj.1"), std::tuple(8, 8, transposed));
  EXPECT_EQ(shape_of({{"e.w1", stack(8, 6)}, {"e.w1_bias", filled("BF16", {2, 6})}}, "e.w1.0"),
            std::tuple(6, 8, transposed));
  EXPECT_EQ(shape_of({{"e.w1", stack(8, 6)}}, "e.w1.0"), std::tuple(8, 6, unknown));
  scratch.write("config.json", R"({"text_config": {"hidden_size": 8}})");
  EXPECT_EQ(shape_of({{"e.w1", stack(8, 6)}}, "e.w1.0"), std::tuple(6, 8, transposed));
  EXPECT_EQ(shape_of({{"e.w2", stack(8, 6)}}, "e.w2.0"), std::tuple(8, 6, plain));
}

TEST_F(CheckpointTest, GlobsPickAStackOrSomeOfItsExperts) {
  Checkpoint checkpoint = open({{"experts.w", filled("BF16", {3, 4, 8})}});
  EXPECT_EQ(names_of(checkpoint.matrices("*.w")), "experts.w.0 experts.w.1 experts.w.2 ");
  EXPECT_EQ(names_of(checkpoint.matrices("*.w.[12]")), "experts.w.1 experts.w.2 ");
  EXPECT_TRUE(refused([&] { checkpoint.matrices("*.w.3"); }, "no tensor matches"));
  EXPECT_TRUE(refused([&] { checkpoint.matrix("experts.w.3"); }, "has no matrix called"));
}

TEST_F(CheckpointTest, CountsWhatItLeavesOut) {
  TensorMap tensors{
      {"good.weight", filled("BF16", {4, 8})},   {"bare.weight", filled("F8_E4M3", {4, 8})},
      {"awq.qweight", filled("I32", {4, 8})},    {"nvfp4.weight_scale", filled("F8_E4M3", {4, 8})},
      {"norm.weight", filled("BF16", {8})},      {"conv1.weight", filled("BF16", {32, 32, 32})},
      {"positions", filled("BF16", {1, 32, 32})}};
  for (const char* name :
       {"awq.scales", "hqq.zero", "mlx.biases", "experts.down_proj_bias", "w.weight_zero_point"})
    tensors[name] = filled("F16", {4, 8});
  scratch.write("a.safetensors", file_content(tensors));
  scratch.write("b.safetensors", "cut");
  Checkpoint checkpoint(scratch.path());
  for (const char* glob : {"*", "*.weight"}) EXPECT_EQ(names_of(checkpoint.matrices(glob)), "good.weight ");
  const std::vector<std::string> expected{"2 tensors: biases",      "3 tensors: neither matrices",
                                          "4 tensors: scales",      "1 tensor: types other than",
                                          "its scales are missing", "1 file: unreadable"};
  ASSERT_EQ(checkpoint.notes().size(), expected.size());
  for (std::size_t at = 0; at < expected.size(); ++at)
    EXPECT_PRED2(has_text, checkpoint.notes()[at], expected[at]);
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
  EXPECT_TRUE(refuses("w_scale", filled("F32", {3, 2}), "one for each 128x128 or 32x32 block"));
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
  EXPECT_EQ(names_of(checkpoint.matrices("*")), "w ");
  EXPECT_PRED2(has_text, checkpoint.notes().at(0), "left out 2 tensors: unreadable");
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

MatrixInfo weight_of_width(const std::string& name, int64_t columns) {
  return {.name = name, .rows = 1, .columns = columns, .tensor_name = name};
}

TEST_F(CheckpointTest, FindsActivationsByNameOrElseByWidth) {
  Checkpoint file = open(
      {{"up.input", filled("BF16", {2, 3, 8})}, {"a", filled("F32", {5, 8})}, {"b", filled("F16", {7, 4})}});
  InputFinder inputs(file.shards(), file.shards());
  EXPECT_EQ(inputs.input_of(weight_of_width("up.weight", 8)).rows, 6);
  EXPECT_EQ(inputs.input_of(weight_of_width("down.weight", 4)).name, "b");
  EXPECT_EQ(inputs.input_of(weight_of_width("gate.weight", 8)).name, "a");
  EXPECT_EQ(inputs.input_of(weight_of_width("model.up.weight", 8)).name, "up.input");
  EXPECT_TRUE(refused([&] { inputs.input_of(weight_of_width("up.weight", 4)); }, "needs rows of 4 values"));
}

TEST_F(CheckpointTest, AnotherLayersInputIsNeverTaken) {
  const Shards weights(
      scratch.write("weights.safetensors", file_content({{"head.weight", filled("F32", {2, 8})}})));
  for (const char* name :
       {"layers.0.down.input", "layers.0.down", "layer0", "up_proj", "head", "head_input"}) {
    Checkpoint file = open({{name, filled("BF16", {3, 8})}});
    InputFinder inputs(file.shards(), weights);
    EXPECT_TRUE(refused([&] { inputs.input_of(weight_of_width("layers.11.down.weight", 8)); },
                        "no tensor 'layers.11.down.input'"))
        << name;
  }
}

TEST_F(CheckpointTest, FindsTheActivationsOfRoutedExperts) {
  Checkpoint file = open({{"mlp.experts.gate_up_proj.1.input", filled("BF16", {5, 8})},
                          {"mlp.experts.down_proj.input", filled("BF16", {2, 3, 4})},
                          {"attention.input", filled("BF16", {9, 8})}});
  InputFinder inputs(file.shards(), file.shards());
  const auto input_of = [&](const std::string& stack, int64_t expert, int64_t columns) {
    return inputs.input_of({.name = stack + "." + std::to_string(expert),
                            .columns = columns,
                            .tensor_name = stack,
                            .slab = expert});
  };
  EXPECT_EQ(input_of("mlp.experts.gate_up_proj", 1, 8).rows, 5);
  EXPECT_EQ(input_of("mlp.experts.down_proj", 1, 4).name, "mlp.experts.down_proj.input.1");
  EXPECT_EQ(input_of("mlp.experts.down_proj", 1, 4).rows, 3);
  EXPECT_EQ(inputs.input_of(weight_of_width("mlp.experts.1.up_proj.weight", 8)).rows, 5);
  EXPECT_EQ(inputs.input_of(weight_of_width("block_sparse_moe.experts.1.w3.weight", 8)).rows, 5);
  // An expert that got no token takes nobody else's.
  EXPECT_TRUE(refused([&] { input_of("mlp.experts.gate_up_proj", 0, 8); }, "no activations"));
  EXPECT_TRUE(refused([&] { inputs.input_of(weight_of_width("mlp.experts.0.up_proj.weight", 8)); },
                      "no activations"));
  EXPECT_TRUE(refused([&] { input_of("mlp.experts.down_proj", 2, 4); }, "no rows for expert 2"));
}

TEST(ScaleShapes, FitAsTheyStandOrReshapedOrPadded) {
  using enum Fit;
  EXPECT_EQ(fit_of({{1, 200}}, kPerColumn, {200, 200}), as_it_stands);
  EXPECT_EQ(fit_of({{1, 200}}, kPerRow, {200, 200}), reshaped);
  EXPECT_EQ(fit_of({{200, 1}}, kPerRow, {200, 200}), as_it_stands);
  EXPECT_EQ(fit_of({{200}}, kPerRow, {200, 200}), as_it_stands);
  EXPECT_EQ(fit_of({{200}}, kPerColumn, {200, 200}), reshaped);
  EXPECT_EQ(fit_of({{4, 8, 1}}, kPerRow, {32, 64}), as_it_stands);
  EXPECT_EQ(fit_of({{4, 8}}, kPerRow, {32, 200}), reshaped);
  EXPECT_EQ(fit_of({{4, 8, 2}}, {1, 32}, {32, 64}), as_it_stands);
  EXPECT_EQ(fit_of({{2, 1, 3, 1}}, kPerBlock, {200, 300}), as_it_stands);
  EXPECT_EQ(fit_of({{2, 32}}, kPerGroup, {32, 256}), none);
  EXPECT_EQ(fit_of({{2, 32}, true}, kPerGroup, {32, 256}), as_it_stands);
  EXPECT_EQ(fit_of({{2, 32}, true}, kPerGroup, {30, 256}), padded);
  EXPECT_EQ(fit_of({{2, 31}, true}, kPerGroup, {30, 256}), none);
  EXPECT_EQ(fit_of({.sizes = {30, 2}, .packed = 4}, kPerGroup, {30, 640}), as_it_stands);
}

}  // namespace
}  // namespace fp8bench::test
