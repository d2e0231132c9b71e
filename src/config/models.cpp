#include "config/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>

#include "config/spelling.hpp"
#include "config/values.hpp"
#include "core/errors.hpp"
#include "tensors/tensor.hpp"
#include "text/text.hpp"

namespace fp8bench::config {
namespace {

// No real model comes near this, and it keeps every product of three fields within 64 bits.
constexpr int64_t kMaxField = 1 << 20;

enum class Family : std::uint8_t { dense, mixtral, qwen_moe, deepseek };

struct Architecture {
  std::string_view model_type;
  Family family;
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {"llama", Family::dense},
    {"mistral", Family::dense},
    {"qwen2", Family::dense},
    {"qwen3", Family::dense},
    {"qwen2_vl", Family::dense},
    {"qwen2_5_vl", Family::dense},
    {"qwen3_vl", Family::dense},
    {"gemma", Family::dense},
    {"gemma2", Family::dense},
    {"gemma3", Family::dense},
    {"phi3", Family::dense},
    {"granite", Family::dense},
    {"olmo2", Family::dense},
    {"mixtral", Family::mixtral},
    {"qwen2_moe", Family::qwen_moe},
    {"qwen3_moe", Family::qwen_moe},
    {"qwen3_vl_moe", Family::qwen_moe},
    {"deepseek_v2", Family::deepseek},
    {"deepseek_v3", Family::deepseek},
    {"kimi_k2", Family::deepseek},
});

// A null member counts as absent.
const Node* member(const Node& object, std::string_view name) {
  const Node* found = nullptr;
  for (const Node& child : object.children) {
    if (child.key != name) continue;
    if (found != nullptr) child.fail("repeated key: it is given twice");
    found = &child;
  }
  return found != nullptr && found->kind != Node::Kind::null ? found : nullptr;
}

// `model_type`, or else the first of `architectures`, such as "Qwen3MoeForCausalLM".
const Node* architecture_node(const Node& config) {
  if (const Node* type = member(config, "model_type")) return type;
  const Node* classes = member(config, "architectures");
  return classes != nullptr && !classes->children.empty() ? classes->children.data() : classes;
}

Family family_of(const Node& text_config, const Node& config) {
  const Node* node = architecture_node(text_config);
  if (node == nullptr) node = architecture_node(config);
  if (node == nullptr) config.fail("the field 'model_type' is missing; is this a Hugging Face config.json?");
  std::string_view name = node->text;
  for (const std::string_view suffix : {"ForCausalLM", "ForConditionalGeneration", "Model", "_text"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  std::vector<std::string> known;
  for (const Architecture& architecture : kArchitectures) {
    if (folded(architecture.model_type) == folded(name)) return architecture.family;
    known.emplace_back(architecture.model_type);
  }
  node->fail(fmt::format("unknown architecture {}; give its shapes as `nk`. The known ones: {}",
                         quoted_text(node->text), joined(known)));
}

class LayerList {
 public:
  LayerList(const Node& config, int64_t tp)
      : config_(config), tp_(tp), hidden_(field("hidden_size")), blocks_(field("num_hidden_layers")) {}

  std::vector<ModelLayer> of(Family family) && {
    if (family == Family::deepseek) {
      add_latent_attention();
    } else {
      add_attention();
    }
    const int64_t sparse_blocks = count_sparse_blocks(family);
    if (sparse_blocks < blocks_) add_mlp("", share("intermediate_size"), {.blocks = blocks_ - sparse_blocks});
    if (sparse_blocks > 0) add_experts(family, sparse_blocks);
    return std::move(layers_);
  }

 private:
  [[nodiscard]] int64_t field(std::string_view name, int64_t least = 1) const {
    const Node* node = member(config_, name);
    if (node == nullptr) config_.fail(fmt::format("the field '{}' is missing", name));
    if (node->kind != Node::Kind::scalar) node->fail("expected a whole number");
    return parse_integer(node->text, least, kMaxField, config_.source->place_of(*node));
  }

  [[nodiscard]] int64_t field_or(std::string_view name, int64_t otherwise, int64_t least = 1) const {
    return member(config_, name) != nullptr ? field(name, least) : otherwise;
  }

  // One GPU's part of a field, or of `times` its value.
  [[nodiscard]] int64_t share(std::string_view name, int64_t times = 1) const {
    const int64_t whole = field(name) * times;
    if (whole % tp_ != 0) config_.fail(fmt::format("tp {} does not divide {} ({})", tp_, name, whole));
    return whole / tp_;
  }

  void add(std::string name, int64_t n, int64_t k) { add(std::move(name), n, k, {.blocks = blocks_}); }

  void add(std::string name, int64_t n, int64_t k, ModelLayer layer) {
    if (std::max(n, k) > INT_MAX)
      config_.fail(fmt::format("the layer {} has a size over the limit of {}", name, INT_MAX));
    layer.name = std::move(name);
    layer.n = n;
    layer.k = k;
    layers_.push_back(std::move(layer));
  }

  void add_attention() {
    const int64_t all_heads = field("num_attention_heads");
    const int64_t heads = share("num_attention_heads");
    const int64_t all_kv_heads = field_or("num_key_value_heads", all_heads);
    // With fewer key and value heads than GPUs, each head is copied to several.
    const int64_t kv_heads = all_kv_heads == all_heads ? heads
                             : tp_ % all_kv_heads == 0 ? 1
                                                       : share("num_key_value_heads");
    const int64_t head_dim =
        hidden_ % all_heads == 0 ? field_or("head_dim", hidden_ / all_heads) : field("head_dim");
    add("qkv", (heads + 2 * kv_heads) * head_dim, hidden_);
    add("o", hidden_, heads * head_dim);
  }

  void add_latent_attention() {
    const int64_t heads = share("num_attention_heads");
    const int64_t kv_rank = field("kv_lora_rank");
    const int64_t rope_dim = field("qk_rope_head_dim");
    const int64_t nope_dim = field("qk_nope_head_dim");
    const int64_t value_dim = field("v_head_dim");
    // Null means that queries are not compressed; an absent field is a mistake.
    const bool has_plain_query = std::any_of(
        config_.children.begin(), config_.children.end(),
        [](const Node& each) { return each.key == "q_lora_rank" && each.kind == Node::Kind::null; });
    if (has_plain_query) {
      add("q", heads * (nope_dim + rope_dim), hidden_);
      add("kv_a", kv_rank + rope_dim, hidden_);
    } else {
      add("qkv_a", field("q_lora_rank") + kv_rank + rope_dim, hidden_);
      add("q_b", heads * (nope_dim + rope_dim), field("q_lora_rank"));
    }
    add("kv_b", heads * (nope_dim + value_dim), kv_rank);
    add("o", hidden_, heads * value_dim);
  }

  [[nodiscard]] int64_t count_sparse_blocks(Family family) const {
    if (family == Family::dense) return 0;
    if (family == Family::mixtral) return blocks_;
    if (family == Family::deepseek) {
      const int64_t period = field_or("moe_layer_freq", 1);
      return ceil_div(blocks_, period) -
             ceil_div(std::min(field("first_k_dense_replace", 0), blocks_), period);
    }
    const int64_t period = field_or("decoder_sparse_step", 1);
    std::vector<bool> is_dense(blocks_);
    if (const Node* listed = member(config_, "mlp_only_layers")) {
      const std::string place = config_.source->place_of(*listed);
      for (const Node& index : listed->children)
        is_dense[parse_integer(index.text, 0, blocks_ - 1, place)] = true;
    }
    int64_t count = 0;
    for (int64_t block = period - 1; block < blocks_; block += period) count += is_dense[block] ? 0 : 1;
    return count;
  }

  void add_mlp(const std::string& prefix, int64_t width, const ModelLayer& use) {
    add(prefix + "gate_up", 2 * width, hidden_, use);
    add(prefix + "down", hidden_, width, use);
  }

  void add_experts(Family family, int64_t blocks) {
    const bool is_deepseek = family == Family::deepseek;
    const std::string_view width = family == Family::mixtral ? "intermediate_size" : "moe_intermediate_size";
    const bool has_local_name = family == Family::mixtral || member(config_, "num_local_experts") != nullptr;
    const int64_t experts = field(is_deepseek      ? "n_routed_experts"
                                  : has_local_name ? "num_local_experts"
                                                   : "num_experts");
    const int64_t chosen = field("num_experts_per_tok");
    if (chosen > experts)
      config_.fail(fmt::format("num_experts_per_tok is {}, but there are {} experts", chosen, experts));
    add_mlp("expert_", share(width), {.blocks = blocks, .experts = experts, .experts_per_token = chosen});
    if (const int64_t shared = field_or("n_shared_experts", 0, 0); shared > 0) {
      add_mlp("shared_", share(width, shared), {.blocks = blocks});
    } else if (field_or("shared_expert_intermediate_size", 0, 0) > 0) {
      add_mlp("shared_", share("shared_expert_intermediate_size"), {.blocks = blocks});
    }
  }

  const Node& config_;
  int64_t tp_;
  int64_t hidden_;
  int64_t blocks_;
  std::vector<ModelLayer> layers_;
};

}  // namespace

std::vector<ModelLayer> model_layers(const Node& config, int64_t tp) {
  const Node* nested = member(config, "text_config");
  const Node& text_config = nested != nullptr ? *nested : config;
  const Family family = family_of(text_config, config);
  return LayerList(text_config, tp).of(family);
}

LayerLoad layer_load(const ModelLayer& layer, int64_t tokens) {
  if (layer.experts == 0 || tokens == 0) return {tokens, layer.blocks};
  // Each token picks its experts at random. Those that get none cost nothing.
  const double chance = static_cast<double>(layer.experts_per_token) / static_cast<double>(layer.experts);
  const double busy_experts = static_cast<double>(layer.experts) * (1 - std::pow(1 - chance, tokens));
  return {std::max<int64_t>(1, std::llround(static_cast<double>(tokens) * chance)),
          layer.blocks * std::llround(busy_experts)};
}

}  // namespace fp8bench::config
