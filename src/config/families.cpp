#include "config/families.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "config/spelling.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench::config {
namespace {

constexpr std::string_view kOtherWays =
    "`--weights` takes the shapes from its checkpoint and needs no architecture, or give them as `nk`";

std::vector<Family> family_rows() {
  using enum Attention;
  using enum Sparsity;
  using Fields = Family::Fields;
  const auto ranks = [](int64_t query, int64_t key_value, int64_t nope, int64_t value) {
    return Fields{{"q_lora_rank", query},
                  {"kv_lora_rank", key_value},
                  {"qk_nope_head_dim", nope},
                  {"qk_rope_head_dim", 64},
                  {"v_head_dim", value}};
  };
  const auto index = [](int64_t heads) { return Fields{{"index_n_heads", heads}, {"index_head_dim", 128}}; };
  const auto mix = [](int64_t dense, int64_t shared) {
    return Fields{{"first_k_dense_replace", dense}, {"n_shared_experts", shared}};
  };
  const auto shared = [](int64_t width) { return Fields{{"shared_expert_intermediate_size", width}}; };
  const Fields delta{{"linear_num_key_heads", 16},
                     {"linear_num_value_heads", 32},
                     {"linear_key_head_dim", 128},
                     {"linear_value_head_dim", 128}};
  const Fields v3 = ranks(1536, 512, 128, 128);
  const Fields global{{"global_head_dim", 512}};
  const Fields inputs{{"hidden_size_per_layer_input", 256}};
  const auto limit = [](int64_t value) { return Fields{{"swiglu_limit", value}}; };
  const auto indexer = [](int64_t heads) {
    return Fields{{"indexer_n_heads", heads}, {"indexer_kv_heads", 1}, {"indexer_head_dim", 256}};
  };
  const auto kimi_delta = [](int64_t heads) {
    return Fields{{"linear_num_heads", heads}, {"linear_head_dim", 128}};
  };
  const Fields v4{{"q_lora_rank", 1024}, {"o_groups", 8}, {"o_lora_rank", 1024}, {"n_shared_experts", 1}};
  const Fields m3{{"dense_intermediate_size", 12288}, {"shared_expert_intermediate_size", 3072}};
  const Fields no_rope{
      {"q_lora_rank", 1536}, {"kv_lora_rank", 512}, {"qk_nope_head_dim", 256}, {"v_head_dim", 256}};
  const Fields mixer{
      {"mamba_num_heads", 128}, {"mamba_head_dim", 64}, {"n_groups", 8}, {"ssm_state_size", 128}};
  constexpr Norm kPlusOne = Norm::gemma;
  constexpr std::string_view kGelu = "gelu_pytorch_tanh";
  // clang-format off
  return {
      // model_type      hidden blocks heads kv  dim    MLP  eps    experts: where, count, top k, width
      {"llama",          {4096, 32,  32,  0,   0, 11008, 1e-6}},
      {"mistral",        {4096, 32,  32,  8,   0, 14336, 1e-6}},
      {"ministral",      {4096, 32,  32,  8,   0, 14336, 1e-6}},
      {"ministral3",     {4096, 34,  32,  8, 128, 14336, 1e-5}},
      {"qwen2",          {4096, 32,  32, 32,   0, 22016, 1e-6}},
      {"qwen3",          {4096, 32,  32, 32, 128, 22016, 1e-6}},
      {"qwen2_vl",       {8192, 80,  64,  8,   0, 29568, 1e-5}},
      {"qwen2_5_vl",     {8192, 80,  64,  8,   0, 29568, 1e-5}},
      {"qwen3_vl",       {4096, 32,  32, 32, 128, 22016, 1e-6}},
      {"qwen3_5",        {4096, 32,  16,  4, 256, 12288, 1e-6}, {}, hybrid, {delta},
                         "silu", kPlusOne},
      {"gemma",          {3072, 28,  16, 16, 256, 24576, 1e-6}, {}, grouped, {}, kGelu, kPlusOne},
      {"gemma2",         {2304, 26,   8,  4, 256,  9216, 1e-6}, {}, grouped, {}, kGelu, kPlusOne},
      {"gemma3",         {2304, 26,   8,  4, 256,  9216, 1e-6}, {}, grouped, {}, kGelu, kPlusOne},
      {"gemma4",         {2304, 30,   8,  4, 256,  9216, 1e-6}, {beside_dense}, gemma4, {global, inputs}, kGelu},
      {"gemma4_unified", {2304, 30,   8,  4, 256,  9216, 1e-6}, {}, gemma4, {global}, kGelu},
      {"phi3",           {3072, 32,  32,  0,   0,  8192, 1e-5}},
      {"granite",        {4096, 32,  32,  0,   0, 11008, 1e-6}},
      {"olmo2",          {4096, 32,  32,  0,   0, 11008, 1e-5}},
      {"olmo3",          {4096, 32,  32,  0,   0, 11008, 1e-5}},
      {"mixtral",        {4096, 32,  32,  8,   0, 14336, 1e-5}, {all,           8,  2}},
      {"granitemoe",     {4096, 32,  32,  0,   0, 11008, 1e-6}, {all,           8,  2}},
      {"olmoe",          {2048, 16,  16,  0,   0,  2048, 1e-5}, {all,          64,  8}},
      {"gpt_oss",        {2880, 36,  64,  8,  64,  2880, 1e-5}, {all,         128,  4}, grouped, {limit(7)},
                         "gpt-oss"},
      {"minimax_m2",     {3072, 62,  48,  8, 128,  1536, 1e-6}, {all,         256,  8}},
      {"llama4",         {5120, 48,  40,  8, 128,  8192, 1e-5}, {interleaved,  16,  1}, grouped,
                         {Fields{{"intermediate_size_mlp", 16384}}}},
      {"qwen2_moe",      {2048, 24,  16, 16,   0,  5632, 1e-6}, {stepped,      60,  4, 1408}, grouped, {shared(5632)}},
      {"qwen3_moe",      {2048, 24,  32,  4,   0,  6144, 1e-6}, {stepped,     128,  8,  768}},
      {"qwen3_vl_moe",   {2048, 24,  16, 16,   0,  5632, 1e-6}, {stepped,      60,  4, 1408}},
      {"qwen3_next",     {2048, 48,  16,  2, 256,  5632, 1e-6}, {stepped,     512, 10,  512}, hybrid, {delta, shared(512)},
                         "silu", kPlusOne},
      {"qwen3_5_moe",    {2048, 40,  16,  2, 256,     0, 1e-6}, {stepped,     256,  8,  512}, hybrid, {delta, shared(512)},
                         "silu", kPlusOne},
      {"glm4_moe",       {4096, 46,  96,  8,   0, 10944, 1e-5}, {after_dense, 128,  8, 1408}, grouped, {mix(1, 1)}},
      {"glm4v_moe",      {4096, 46,  96,  8,   0, 10944, 1e-5}, {after_dense, 128,  8, 1408}, grouped, {mix(1, 1)}},
      {"deepseek_v2",    {4096, 32,  32,  0,   0, 11008, 1e-6}, {after_dense,  64,  0, 1407}, latent, {mix(0, 2), v3}},
      {"deepseek_v3",    {7168, 61, 128,  0,   0, 18432, 1e-6}, {after_dense, 256,  8, 2048}, latent, {mix(3, 1), v3}},
      {"kimi_k2",        {7168, 61, 128,  0,   0, 18432, 1e-6}, {after_dense, 256,  8, 2048}, latent, {mix(3, 1), v3}},
      {"deepseek_v32",   {7168, 61, 128,  0,   0, 18432, 1e-6}, {after_dense, 256,  8, 2048}, indexed,
                         {mix(3, 1), v3, index(64)}},
      {"glm_moe_dsa",    {6144, 78,  64,  0,   0, 12288, 1e-5}, {after_dense, 256,  8, 2048}, indexed,
                         {mix(3, 1), ranks(2048, 512, 192, 256), index(32)}},
      {"glm4_moe_lite",  {2048, 47,  20,  0,   0, 10240, 1e-5}, {after_dense,  64,  4, 1536}, latent,
                         {mix(1, 1), ranks(768, 512, 192, 256)}},
      {"mistral4",       {4096, 36,  32,  0,   0, 12288, 1e-6}, {after_dense, 128,  4, 2048}, latent,
                         {mix(0, 1), ranks(1024, 256, 64, 128)}},
      {"mimo",           {4096, 32,  32, 32,   0, 22016, 1e-6}},
      {"seed_oss",       {4096, 64,  80,  8, 128, 27648, 1e-6}},
      {"smollm3",        {2048, 36,  16,  4,   0, 11008, 1e-6}},
      {"exaone4",        {4096, 32,  32, 32,   0, 16384, 1e-5}},
      {"glm4",           {4096, 40,  32,  2, 128, 13696, 1.5625e-7}},
      {"ernie4_5",       {1024, 18,  16,  2, 128,  3072, 1e-5}},
      {"arcee",          {2560, 32,  32,  0,   0, 18432, 1e-5}, {}, grouped, {}, "relu2"},
      {"qwen4",          {2048, 40,  16,  2, 256, 12288, 1e-6}, {}, hybrid, {delta, indexer(16)}, "silu", kPlusOne},
      {"qwen4_moe",      {2048, 40,  16,  2, 256,     0, 1e-6}, {stepped,     512, 10,  512}, hybrid,
                         {delta, shared(512), indexer(4)}, "silu", kPlusOne},
      {"exaone_moe",     {4096, 32,  32, 32,   0, 16384, 1e-5}, {after_dense,  64,  8, 1024}, grouped, {mix(1, 1)}},
      {"ernie4_5_moe",   {2560, 28,  20,  4,   0, 12288, 1e-5}, {after_dense,  64,  6, 1536}, grouped, {mix(1, 2)}},
      {"hy_v3",          {4096, 80,  64,  8, 128, 13312, 1e-5}, {after_dense, 192,  8, 1536}, grouped, {mix(1, 1)}},
      {"solar_open",     {4096, 48,  64,  8, 128,     0, 1e-5}, {all,         128,  8, 1280}, grouped, {mix(0, 1)}},
      {"mimo_v2_flash",  {4096, 48,  64,  4, 192, 16384, 1e-5}, {after_dense, 256,  8, 2048}, windowed,
                         {mix(1, 0), Fields{{"v_head_dim", 128}}}},
      {"minimax_m3",     {6144, 60,  64,  4, 128,  3072, 1e-6}, {after_dense, 128,  4}, sparse,
                         {m3, index(4), limit(7)}, "gpt-oss", kPlusOne},
      {"nemotron_h",     {4096,  4,  32,  8, 128, 21504, 1e-5}, {by_pattern,    8,  2, 7688}, mamba,
                         {mixer, shared(7688)}, "relu2"},
      {"kimi_linear",    {2304, 27,  32,  0,   0,  9216, 1e-5}, {after_dense, 256,  8, 1024}, delta_latent,
                         {mix(1, 1), ranks(0, 512, 128, 128), kimi_delta(32)}},
      {"glm5_next",      {4096, 45,  64,  0,   0, 12288, 1e-5}, {after_dense, 288,  8, 2048}, delta_indexed,
                         {mix(3, 1), no_rope, index(32), kimi_delta(64), limit(10)}},
      {"deepseek_v4",    {4096, 43,  64,  1, 512,     0, 1e-6}, {all,         256,  6, 2048}, compressed,
                         {v4, index(64), limit(10)}},
  };
  // clang-format on
}

// `name` is a `model_type`, or a class that adds no more than a head to the model: "Qwen3MoeForCausalLM".
const Family* family_named(std::string_view name) {
  std::string stem = folded(name);
  for (const std::string_view suffix :
       {"forcausallm", "forconditionalgeneration", "forsequenceclassification", "fortokenclassification",
        "forquestionanswering", "forrewardmodel", "forprocessrewardmodel", "model", "text"}) {
    if (stem.ends_with(suffix)) stem.erase(stem.size() - suffix.size());
  }
  // Later releases, and the code that a model brings along, have other names for the same layers.
  for (const auto& [other, known] :
       {std::pair("deepseekv41", "deepseekv4"), {"minimaxm3vl", "minimaxm3"}, {"kimik3", "kimilinear"}}) {
    if (stem == other) stem = known;
  }
  for (const Family& family : families()) {
    if (folded(family.model_type) == stem) return &family;
  }
  return nullptr;
}

const Node* class_node(const Node& config) {
  const Node* classes = config.member("architectures");
  if (classes == nullptr || classes->kind != Node::Kind::list) return classes;
  return classes->children.empty() ? nullptr : classes->children.data();
}

const Node& text_part(const Node& config) {
  for (const char* name : {"text_config", "llm_config", "language_config", "thinker_config"}) {
    if (const Node* nested = config.member(name)) return text_part(*nested);
  }
  return config;
}

// A draft model has its target's `model_type`, but other inputs and more layers.
void refuse_draft(const Node& config) {
  const Node* sign = config.member("draft_vocab_size");
  if (sign == nullptr) sign = config.member("eagle_config");
  const Node* named = class_node(config);
  if (named != nullptr && !named->text.ends_with("ForConditionalGeneration")) {
    for (const char* word : {"eagle", "draft", "assistant", "speculator", "medusa", "nextn", "mtp"}) {
      if (folded(named->text).find(word) != std::string::npos) sign = named;
    }
  }
  if (sign == nullptr) return;
  sign->fail(fmt::format(
      "draft models, such as EAGLE's, are not supported, since their layers are not their family's; {}",
      kOtherWays));
}

[[noreturn]] void refuse_unknown(const Node& name) {
  std::vector<std::string> known;
  for (const Family& family : families()) known.emplace_back(family.model_type);
  std::sort(known.begin(), known.end());
  name.fail(fmt::format("unknown architecture {}; {}. The known ones: {}", quoted_text(name.text), kOtherWays,
                        joined(known)));
}

const Family& family_of(const Node& config) {
  const Node* type = config.member("model_type");
  const Node* named = class_node(config);
  if (type == nullptr && named == nullptr)
    config.fail("the field 'model_type' is missing; is this a Hugging Face config.json?");
  const Node& first = type != nullptr ? *type : *named;
  const Family* family = family_named(first.text);
  if (family == nullptr) refuse_unknown(first);
  if (named == nullptr) return *family;
  const Family* built = family_named(named->text);
  if (built == nullptr) {
    named->fail(fmt::format("{} is no known class, so its layers may not be {}'s; remove it if they are. {}",
                            quoted_text(named->text), family->model_type, kOtherWays));
  }
  // Engines build the class, whatever the type.
  const bool alike =
      built->attention == family->attention && built->experts.sparsity == family->experts.sparsity;
  return alike ? *family : *built;
}

}  // namespace

std::optional<int64_t> Family::default_of(std::string_view field) const {
  Fields all{{"hidden_size", sizes.hidden_size},
             {"num_hidden_layers", sizes.num_hidden_layers},
             {"num_attention_heads", sizes.num_attention_heads},
             {"num_key_value_heads", sizes.num_key_value_heads},
             {"head_dim", sizes.head_dim},
             {"intermediate_size", sizes.intermediate_size},
             {"num_experts", experts.num_experts},
             {"num_experts_per_tok", experts.num_experts_per_tok},
             {"moe_intermediate_size", experts.moe_intermediate_size}};
  for (const Fields& part : more) all.insert(all.end(), part.begin(), part.end());
  for (const auto& [name, value] : all) {
    if (name == field && value != 0) return value;
  }
  return std::nullopt;
}

const std::vector<Family>& families() {
  static const std::vector<Family> kFamilies = family_rows();
  return kFamilies;
}

LanguageModel language_model(const Node& config) {
  const Node& text = text_part(config);
  refuse_draft(config);
  refuse_draft(text);
  if (text.kind != Node::Kind::object) text.fail("expected an object; is this a Hugging Face config.json?");
  const bool names_itself = text.member("model_type") != nullptr || class_node(text) != nullptr;
  return {text, family_of(names_itself ? text : config)};
}

}  // namespace fp8bench::config
