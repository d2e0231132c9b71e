#include "config/models.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/core/routing.hpp"
#include "base/text/text.hpp"
#include "config/families.hpp"
#include "config/plans.hpp"
#include "config/values.hpp"
#include "support/program.hpp"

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
      layers(fmt::format(
          R"({{"model_type":"mixtral","num_key_value_heads":4,"num_local_experts":8,"num_experts_per_tok":2,{}}})",
          kSmallModel)),
      "qkv 64x96x64*4, o 64x64x32*4, expert_gate_up 16x96x64*32, expert_down 16x64x48*32");
}

TEST(Models, AreRefusedWithTheCause) {
  const ScratchDirectory scratch;
  const auto refusal = [&](const std::string& config) {
    return refusal_of("{}", {{"model", {scratch.write("m.json", config)}}});
  };
  EXPECT_PRED2(contains, refusal(R"({"model_type":"llama","hidden_size":null})"),
               "m.json: the field 'hidden_size' is missing");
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
    scratch.write(folder + "/config.json", fmt::format(R"({{"model_type":"llama",{}}})", kSmallModel));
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

// The file is from transformers 5.27, by record_model_layers.py.
TEST(Models, OfEveryFamilyHaveTheLayersThatTransformersBuilds) {
  std::set<std::string_view> unchecked;
  for (const config::Family& family : config::families()) unchecked.insert(family.model_type);
  std::ifstream records(source_path("tests/data/model_layers.jsonl"));
  for (std::string line; std::getline(records, line);) {
    const auto built = nlohmann::json::parse(line);
    SCOPED_TRACE(built["config"].dump());
    const config::Source source("config.json", built["config"].dump());
    unchecked.erase(config::language_model(source.root()).family.model_type);
    const config::Model model = config::read_model(source.root(), 1, 1);
    std::map<std::string, int64_t> layers;
    int64_t top_k = 0;
    for (const config::ModelLayer& layer : model.gemms) {
      const std::string experts = layer.experts > 0 ? fmt::format("{}x", layer.experts) : "";
      layers[fmt::format("{}{}x{}", experts, layer.n, layer.k)] += layer.blocks;
      top_k = std::max(top_k, layer.experts_per_token);
    }
    EXPECT_EQ(nlohmann::json(layers), built["layers"]);
    EXPECT_EQ(top_k, built["top_k"]);
    EXPECT_EQ(model.fusion.epsilon, built["epsilon"].get<float>());
    EXPECT_EQ(model.other_activation, "");
    // Models with gpt-oss's activation have it in their code, and SiLU in their configs.
    const Activation named =
        model.fusion.activation == Activation::gpt_oss ? Activation::silu : model.fusion.activation;
    EXPECT_EQ(named, parse_choice<Activation>(built["activation"].get<std::string>(), ""));
  }
  EXPECT_EQ(unchecked, std::set<std::string_view>{});
}

TEST(Models, GiveMlpAndMoeTheirBlocks) {
  const Plan plan =
      plan_of(R"({"op":["mlp","moe"],"model":"deepseek-v3","tp":8,"m":32,"granularity":"block"})");
  EXPECT_EQ(ids_of(plan),
            (Ids{"mlp/32x2304x7168/block/bf16/layer=mlp/model=deepseek-v3/residual=true/tp=8",
                 "mlp/32x256x7168/block/bf16/layer=shared/model=deepseek-v3/residual=true/tp=8",
                 "moe/32x256x7168/block/bf16/experts=256/layer=experts/model=deepseek-v3/top_k=8/tp=8"}));
  std::vector<int64_t> counts;
  for (const Case& spec : plan.cases) counts.push_back(spec.layer.value_or(Layer{}).count);
  EXPECT_EQ(counts, (std::vector<int64_t>{3, 58, 58}));
  EXPECT_EQ(load_of(expert_counts(plan.cases.back())).rows, 256);

  const Plan dense = plan_of(R"({"op":["mlp","moe"],"model":"llama-3-8b","m":1,"residual":false})");
  EXPECT_EQ(ids_of(dense), Ids{"mlp/1x14336x4096/tensor/bf16/epsilon=1e-05/layer=mlp/model=llama-3-8b"});
  EXPECT_PRED2(contains, dense.notes.at(0), "has no experts for moe");
  EXPECT_PRED2(contains, refusal_of(R"({"op":"mlp","model":"qwen3-235b-a22b"})"), "has no dense MLPs");
}

TEST(Models, SayThatTpAndEpMultiply) {
  const auto notes = [](const std::string& more) {
    return joined(plan_of(R"({"op":"moe","model":"deepseek-v3","m":1,"ep":8)" + more + "}").notes, "\n");
  };
  EXPECT_PRED2(contains, notes(R"(,"tp":8)"), "one of tp times ep GPUs");
  EXPECT_FALSE(contains(notes(""), "tp times ep"));
}

class ModelConfig : public testing::Test {
 protected:
  [[nodiscard]] Flags flags(const std::string& members, const std::string& tp = "1") const {
    return {{"model", {scratch_.write("m.json", "{" + members + "}")}}, {"tp", {tp}}, {"m", {"1"}}};
  }
  [[nodiscard]] std::string layers(const std::string& members, const std::string& tp = "1") const {
    return layers_of(flags(members)["model"].front(), tp, "1");
  }
  [[nodiscard]] std::string notes(const std::string& members, const std::string& tp = "1") const {
    return joined(plan_of("{}", flags(members, tp)).notes, "\n");
  }
  [[nodiscard]] std::string refusal(const std::string& members) const {
    return refusal_of("{}", flags(members));
  }

  ScratchDirectory scratch_;
};

TEST_F(ModelConfig, NamesTheDefaultsThatItTook) {
  const std::string gemma = R"("model_type":"gemma3","text_config":{"hidden_size":3840,"num_hidden_layers":48,
      "intermediate_size":15360,"num_attention_heads":16,"num_key_value_heads":8})";
  EXPECT_PRED2(contains, layers(gemma), "qkv 1x8192x3840*48, o 1x3840x4096*48");
  EXPECT_EQ(notes(gemma), "'m' takes gemma3's defaults for what its config leaves out: head_dim 256");
}

TEST_F(ModelConfig, SharesHeadsAndKeepsIndexersAndGatesAsEnginesDo) {
  EXPECT_PRED2(
      contains, layers(R"("model_type":"qwen3_next")", "4"),
      "delta_qkvz 1x3072x2048*36, delta_ba 1x16x2048*36, delta_o 1x2048x1024*36, qkv 1x2560x2048*12, "
      "o 1x2048x1024*12");
  EXPECT_PRED2(contains, layers(R"("model_type":"deepseek_v32")", "8"),
               "o 1x7168x2048*61, index_q 1x8192x1536*61, index_k 1x128x7168*61, index_weights 1x64x7168*61");
}

TEST_F(ModelConfig, GivesEachShapeOfALayerItsOwnName) {
  EXPECT_EQ(
      layers(fmt::format(R"("model_type":"llama","per_layer_config":{{"02":{{"intermediate_size":8}}}},{})",
                         kSmallModel)),
      "qkv 1x192x64*4, o 1x64x64*4, gate_up 1x192x64*3, down 1x64x96*3, gate_up_2 1x16x64*1, down_2 "
      "1x64x8*1");
}

TEST_F(ModelConfig, GivesWholeLayersItsActivationOrNotesAStandIn) {
  EXPECT_EQ(
      ids_of(plan_of(R"({"op":"moe"})", flags(R"("model_type":"gpt_oss")"))),
      Ids{"moe/1x2880x2880/tensor/bf16/activation=gpt-oss/experts=128/gate_layout=interleaved/layer=experts/"
          "swiglu_limit=7/top_k=4"});
  const auto limit_of = [&](const std::string& sweep, const std::string& limit) {
    return plan_of(sweep, flags(R"("model_type":"gpt_oss","swiglu_limit":)" + limit))
        .cases.at(0)
        .fusion.swiglu_limit;
  };
  EXPECT_EQ(limit_of(R"({"op":"moe"})", "Infinity"), kNoLimit);
  EXPECT_EQ(limit_of(R"({"op":"moe","swiglu_limit":3})", "5"), 3);
  const Fusion gemma = plan_of(R"({"op":"mlp"})", flags(R"("model_type":"gemma2")")).cases.at(0).fusion;
  EXPECT_EQ(gemma.activation, Activation::gelu_tanh);
  EXPECT_EQ(gemma.norm, Norm::gemma);
  EXPECT_PRED2(contains,
               joined(plan_of(R"({"op":"mlp"})", flags(R"("model_type":"llama","hidden_act":"mish")")).notes),
               "'mish', for which silu stands in");
}

TEST_F(ModelConfig, NotesATpThatCutsAScaleBlock) {
  const auto notes_at = [](const std::string& tp) {
    return joined(plan_of(R"({"model":"qwen3-235b-a22b","m":1})", {{"tp", {tp}}}).notes);
  };
  EXPECT_PRED2(contains, notes_at("8"), "at tp 8 has slices that cut a 128-block");
  EXPECT_PRED2(contains, notes_at("8"), "expert_gate_up (192), expert_down (192)");
  EXPECT_FALSE(contains(notes_at("4"), "128-block"));
  // A key head of 64 is half a block, although the fused layer has 640 rows.
  EXPECT_PRED2(contains, notes(R"("model_type":"gpt_oss")", "8"), "qkv (64)");
  EXPECT_FALSE(contains(notes(R"("model_type":"gpt_oss")"), "128-block"));
}

TEST_F(ModelConfig, FollowsOrRefusesItsClass) {
  const auto with_class = [](const std::string& name, const std::string& type = "llama") {
    return fmt::format(R"("model_type":"{}","architectures":["{}"])", type, name);
  };
  for (const char* draft : {"LlamaForCausalLMEagle3", "EagleLlamaForCausalLM", "DFlashDraftModel"})
    EXPECT_PRED2(contains, refusal(with_class(draft)), "draft models, such as EAGLE's, are not supported");
  EXPECT_PRED2(contains, refusal(with_class("LlamaForCausalLM") + R"(,"draft_vocab_size":32000)"),
               "draft_vocab_size: draft models");
  EXPECT_PRED2(
      contains,
      refusal(with_class("Gemma4AssistantForCausalLM") + R"(,"text_config":{"model_type":"gemma4_text"})"),
      "draft models");
  EXPECT_PRED2(contains, refusal(with_class("LlamaMoEForCausalLM")),
               "'LlamaMoEForCausalLM' is no known class");
  EXPECT_EQ(layers(with_class("LLaMAForSequenceClassification")), layers(R"("model_type":"llama")"));
  EXPECT_PRED2(contains, layers(with_class("DeepseekV32ForCausalLM", "deepseek_v3")), "index_q");
  EXPECT_PRED2(contains, refusal(R"("model_type":"mamba")"), "`--weights`");
}

TEST_F(ModelConfig, MayHoldPythonsInfinityAndNanButNotAsASize) {
  EXPECT_EQ(layers("/* \" */"
                   R"("limits":[-Infinity,NaN,"\""],"more":Infinity,"model_type":"llama")"),
            layers(R"("model_type":"llama")"));
  EXPECT_PRED2(contains, refusal(R"("x":NaN,"model_type":"NaN Infinity")"),
               "unknown architecture 'NaN Infinity'");
  EXPECT_PRED2(contains, refusal(R"("model_type":"deepseek_v3","n_shared_experts":NaN)"),
               "m.json:1:29: n_shared_experts: 'NaN' is not a whole number");
  EXPECT_PRED2(contains, refusal_of(R"({"m":NaN})"), "broken JSON");
}

TEST_F(ModelConfig, IsRefusedWhereItsFieldsMakeNoSense) {
  for (const auto& [members, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"("model_type":"qwen3_next","layer_types":["full_attention"])",
            "an entry for each of 48 blocks"},
           {R"("model_type":"qwen3_5","num_hidden_layers":1,"layer_types":["mamba"])", "'mamba' is none of"},
           {R"("model_type":"qwen3_moe","num_experts":8,"num_local_experts":16)",
            "it contradicts num_experts"},
           {R"("model_type":"qwen3_moe","mlp_only_layers":3)", "expected a list of blocks"},
           {R"("model_type":"glm_moe_dsa","index_topk_pattern":"FS")", "an F or an S for each block"},
           {R"("model_type":"gemma4","num_kv_shared_layers":31)", "is more than num_hidden_layers"},
           {R"("model_type":"gemma4","enable_moe_block":true)", "'num_experts' is missing"},
           {R"("model_type":"llama","per_layer_config":{"32":{}})", "one of the 32 blocks"},
           {R"("model_type":"llama","intermediate_size":[1,2])", "expected a whole number"},
           {R"("model_type":"llama","num_hidden_layers":100000)", "over the limit"},
           {R"("model_type":"llama","text_config":"x")", "expected an object"}}) {
    EXPECT_PRED2(contains, refusal(members), cause);
  }
}

}  // namespace
}  // namespace fp8bench::test
