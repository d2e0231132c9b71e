#include "config/model_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "config/values.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench::config {
namespace {

// No real model comes near these. The first keeps every product of three fields within 64 bits.
constexpr int64_t kMaxField = 1 << 20;
constexpr int64_t kMaxBlocks = 1 << 10;

// A dot leads into an object.
std::vector<std::string_view> spellings_of(std::string_view name) {
  static const std::vector<std::vector<std::string_view>> kSpellings{
      {"num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts"},
      {"num_experts_per_tok", "top_k_experts", "num_experts_per_token", "moe_k"},
      {"n_shared_experts", "num_shared_experts", "moe_num_shared_experts"},
      {"shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "shared_intermediate_size"},
      {"first_k_dense_replace", "moe_layer_start_index"},
      {"moe_latent_size", "routed_expert_hidden_size"},
      {"hidden_activation", "mlp_hidden_act", "hidden_act"},
      {"rms_norm_eps", "layer_norm_epsilon"},
      {"layer_types", "layers_block_type"},
      {"n_groups", "mamba_n_groups"},
      {"linear_num_heads", "linear_attn_config.num_heads"},
      {"linear_head_dim", "linear_attn_config.head_dim"},
      {"index_n_heads", "sparse_attention_config.sparse_num_index_heads"},
      {"index_head_dim", "sparse_attention_config.sparse_index_dim"}};
  const auto found = std::ranges::find(kSpellings, name, [](const auto& names) { return names.front(); });
  return found != kSpellings.end() ? *found : std::vector{name};
}

const Node* member_at(const Node* object, std::string_view path) {
  if (object == nullptr) return nullptr;
  const std::size_t dot = path.find('.');
  const Node* first = object->member(path.substr(0, dot));
  return dot == std::string_view::npos ? first : member_at(first, path.substr(dot + 1));
}

// Finding a node's place takes a pass over the text, so only an error pays for it.
template <class Parser>
auto parsed(const Node& node, const Parser& parse) {
  try {
    return parse();
  } catch (const InputError& error) {
    node.fail(error.what());
  }
}

int64_t whole_of(const Node& node, int64_t least, int64_t most) {
  return parsed(node, [&] { return parse_integer(node.text, least, most, ""); });
}

}  // namespace

ModelFields::ModelFields(const LanguageModel& model) : model_(model) {
  const Node* parts =
      given("layer_types") != nullptr ? given("layer_types") : given("hybrid_override_pattern");
  if (model.family.attention == Attention::mamba && parts != nullptr) {
    blocks_ = parts->kind == Node::Kind::list ? std::ssize(parts->children) : std::ssize(parts->text);
    if (blocks_ == 0) parts->fail("expected an entry for each block");
  } else {
    blocks_ = size("num_hidden_layers");
  }
  if (blocks_ > kMaxBlocks) fail(fmt::format("num_hidden_layers is over the limit of {}", kMaxBlocks));
  const Node* listed = of_kind("per_layer_config", Node::Kind::object, "an object with blocks as keys");
  if (listed == nullptr) return;
  for (const Node& entry : listed->children) {
    const std::optional<std::size_t> block = whole_number(entry.key);
    if (!block || *block >= static_cast<std::size_t>(blocks_) || entry.kind != Node::Kind::object)
      entry.fail(fmt::format("expected the fields of one of the {} blocks", blocks_));
    overrides_[static_cast<int64_t>(*block)] = &entry;
  }
}

void ModelFields::enter_block(std::optional<int64_t> block) {
  const auto found = overrides_.find(block.value_or(-1));
  override_ = found != overrides_.end() ? found->second : nullptr;
}

const Node* ModelFields::given(std::string_view name) const {
  for (const Node* object : {override_, &model_.config}) {
    const Node* found = nullptr;
    for (const std::string_view spelling : spellings_of(name)) {
      const Node* node = member_at(object, spelling);
      if (found == nullptr) found = node;
      if (node != nullptr && name.starts_with("num_") && node->text != found->text)
        node->fail(fmt::format("it contradicts {}, which is {}", found->key, quoted_text(found->text)));
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

const Node* ModelFields::of_kind(std::string_view name, Node::Kind kind, std::string_view expected) const {
  const Node* node = given(name);
  if (node != nullptr && node->kind != kind) node->fail(fmt::format("expected {}", expected));
  return node;
}

std::optional<int64_t> ModelFields::optional(std::string_view name, int64_t least) {
  if (const Node* node = of_kind(name, Node::Kind::scalar, "a whole number"))
    return whole_of(*node, least, kMaxField);
  for (const std::string_view spelling : spellings_of(name)) {
    if (model_.config.has_null(spelling)) return std::nullopt;
  }
  const std::optional<int64_t> value = model_.family.default_of(name);
  if (!value) return value;
  const std::string taken = fmt::format("{} {}", name, *value);
  if (std::count(defaults_taken_.begin(), defaults_taken_.end(), taken) == 0)
    defaults_taken_.push_back(taken);
  return value;
}

int64_t ModelFields::size(std::string_view name) {
  const std::optional<int64_t> value = optional(name);
  if (!value) fail(fmt::format("the field '{}' is missing", name));
  return *value;
}

std::optional<double> ModelFields::number(std::string_view name) const {
  const Node* node = of_kind(name, Node::Kind::scalar, "a number");
  if (node == nullptr) return std::nullopt;
  return parsed(*node, [&] { return parse_number(node->text, ""); });
}

bool ModelFields::flag(std::string_view name, bool otherwise) const {
  const Node* node = of_kind(name, Node::Kind::scalar, "true or false");
  return node != nullptr ? parsed(*node, [&] { return parse_bool(node->text, ""); }) : otherwise;
}

std::optional<std::size_t> ModelFields::kind(std::string_view name, int64_t block,
                                             const std::vector<std::string>& names) const {
  const Node* list = of_kind(name, Node::Kind::list, "a list");
  if (list == nullptr) return std::nullopt;
  if (std::ssize(list->children) < blocks_)
    list->fail(fmt::format("expected an entry for each of {} blocks", blocks_));
  const Node& entry = list->children[block];
  const auto found = std::find(names.begin(), names.end(), entry.text);
  if (found == names.end())
    entry.fail(fmt::format("{} is none of {}", quoted_text(entry.text), joined(names)));
  return found - names.begin();
}

std::optional<bool> ModelFields::lists(std::string_view name, int64_t block) const {
  const Node* list = of_kind(name, Node::Kind::list, "a list of blocks");
  if (list == nullptr) return std::nullopt;
  if (std::ssize(list->children) > kMaxBlocks) list->fail("it lists more blocks than a model can have");
  return std::any_of(list->children.begin(), list->children.end(),
                     [&](const Node& index) { return whole_of(index, 0, kMaxField) == block; });
}

}  // namespace fp8bench::config
