#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "config/plans.hpp"
#include "support/program.hpp"
#include "tensors/safetensors.hpp"

namespace fp8bench::test {
namespace {

// Each case as "layer MxNxK*count".
std::string layers_of(const std::string& model, const std::string& tp, const std::string& tokens) {
  std::string text;
  for (const Case& spec : plan_of("{}", {{"model", {model}}, {"tp", {tp}}, {"m", {tokens}}}).cases) {
    const Layer layer = spec.layer.value_or(Layer{});
    text += fmt::format("{}{} {}x{}x{}*{}", text.empty() ? "" : ", ", layer.name, spec.m, spec.n, spec.k,
                        layer.count);
  }
  return text;
}

TEST(Models, GiveEachGpuItsShareOfEveryLayer) {
  EXPECT_EQ(layers_of("Llama-3 8B", "1", "1"),
            "qkv 1x6144x4096*32, o 1x4096x4096*32, gate_up 1x28672x4096*32, down 1x4096x14336*32");
  EXPECT_EQ(layers_of("llama3_70b", "16", "1"),
            "qkv 1x768x8192*80, o 1x8192x512*80, gate_up 1x3584x8192*80, down 1x8192x1792*80");
  EXPECT_EQ(layers_of("llama-3.1-405b", "8", "1"),
            "qkv 1x2304x16384*126, o 1x16384x2048*126, gate_up 1x13312x16384*126, down 1x16384x6656*126");
  EXPECT_EQ(layers_of("Qwen3-32B", "4", "32"),
            "qkv 32x2560x5120*64, o 32x5120x2048*64, gate_up 32x12800x5120*64, down 32x5120x6400*64");
  EXPECT_EQ(
      layers_of("Qwen3-235B-A22B", "4", "1"),
      "qkv 1x2304x4096*94, o 1x4096x2048*94, expert_gate_up 1x768x4096*752, expert_down 1x4096x384*752");
  EXPECT_EQ(layers_of("DeepSeek-V3", "8", "4096"),
            "qkv_a 4096x2112x7168*61, q_b 4096x3072x1536*61, kv_b 4096x4096x512*61, o 4096x7168x2048*61, "
            "gate_up 4096x4608x7168*3, down 4096x7168x2304*3, expert_gate_up 128x512x7168*14848, "
            "expert_down 128x7168x256*14848, shared_gate_up 4096x512x7168*58, shared_down 4096x7168x256*58");
}

TEST(Models, KeepExpertsOfEqualMApart) {
  const Plan plan = parse_plan(R"({"model":"deepseek-v3","m":[1,32]})", {.filters = {"*expert_down*"}});
  EXPECT_EQ(ids_of(plan),
            (Ids{"gemm/1x7168x2048/tensor/bf16/layer=expert_down/model=deepseek-v3/tokens=1",
                 "gemm/1x7168x2048/tensor/bf16/layer=expert_down/model=deepseek-v3/tokens=32"}));
  // 256 * (1 - (31/32)^32) = 163.3 experts get a token.
  EXPECT_EQ(plan.cases[1].layer.value_or(Layer{}).count, 58 * 163);
  EXPECT_PRED2(contains, plan.notes.at(0), "mean M");
}

constexpr std::string_view kSmallModel =
    R"("hidden_size":64,"num_attention_heads":4,"num_hidden_layers":4,"intermediate_size":96)";

TEST(Models, ReadTheVariationsOfTheirFamilies) {
  const ScratchDirectory scratch;
  const auto layers = [&](const std::string& config) {
    return layers_of(scratch.write("m.json", config), "2", "64");
  };
  EXPECT_EQ(layers(fmt::format(
                R"({{"model_type":"llava","text_config":{{"model_type":"llama","head_dim":null,{}}}}})",
                kSmallModel)),
            "qkv 64x96x64*4, o 64x64x32*4, gate_up 64x96x64*4, down 64x64x48*4");
  EXPECT_EQ(
      layers(fmt::format(
          R"({{"architectures":["Qwen3MoeForCausalLM"],"num_key_value_heads":1,"head_dim":8,"num_experts":4,
                 "num_experts_per_tok":2,"moe_intermediate_size":16,"decoder_sparse_step":2,"mlp_only_layers":[1],{}}})",
          kSmallModel)),
      "qkv 64x32x64*4, o 64x64x16*4, gate_up 64x96x64*3, down 64x64x48*3, expert_gate_up 32x16x64*4, "
      "expert_down 32x64x8*4");
  EXPECT_EQ(
      layers(fmt::format(R"({{"model_type":"mixtral","num_local_experts":8,"num_experts_per_tok":2,{}}})",
                         kSmallModel)),
      "qkv 64x96x64*4, o 64x64x32*4, expert_gate_up 16x96x64*32, expert_down 16x64x48*32");
}

TEST(Models, AreRefusedWithTheCause) {
  const ScratchDirectory scratch;
  const auto refusal = [&](const std::string& config) {
    return refusal_of("{}", {{"model", {scratch.write("m.json", config)}}});
  };
  EXPECT_PRED2(contains, refusal(R"({"model_type":"llama"})"), "m.json: the field 'hidden_size' is missing");
  EXPECT_PRED2(contains, refusal(R"({"model_type":"llama","hidden_size":0})"),
               "hidden_size: '0' is too small");
  EXPECT_PRED2(contains, refusal(R"({"model_type":"mamba"})"), "unknown architecture 'mamba'");
  EXPECT_PRED2(contains, refusal_of(R"({"model":"llama-3-8b","tp":3})"),
               "tp 3 does not divide num_attention_heads (32)");
  EXPECT_PRED2(contains, refusal_of(R"({"model":"lama-3-8b"})"), "did you mean 'llama-3-8b'?");
  EXPECT_PRED2(contains, refusal_of(R"({"model":"llama-3-8b"})", {{"k", {"8"}}}),
               "`k` and `model` both give `k`");
}

TEST(Models, AreFoundRelativeToTheConfigAndLeaveTheirPathOutOfIds) {
  const ScratchDirectory scratch;
  for (const std::string folder : {"a", "b"}) {
    std::filesystem::create_directory(scratch.path(folder));
    scratch.write(folder + "/config.json", fmt::format(R"({{"model_type":"qwen3",{}}})", kSmallModel));
  }
  const Plan one = load_plan({.config = scratch.write("one.json", R"({"model":"a/","m":1})")});
  EXPECT_EQ(one.cases[0].id, "gemm/1x192x64/tensor/bf16/layer=qkv");
  EXPECT_EQ(one.cases[0].layer.value_or(Layer{}).model, "a");
  EXPECT_EQ(one.inputs,
            (std::vector<std::filesystem::path>{scratch.path("one.json"), scratch.path("a/config.json")}));
  const Plan two =
      load_plan({.config = scratch.write("two.json", R"({"model":["a","b/config.json"],"m":1})")});
  EXPECT_EQ(two.cases.at(4).id, "gemm/1x192x64/tensor/bf16/layer=qkv/model=b");
}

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
