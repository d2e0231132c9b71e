#include "config/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <tuple>

#include "base/text/text.hpp"
#include "config/model_fields.hpp"

namespace fp8bench::config {
namespace {

using Part = ModelLayer::Part;

// One side of a matrix, as one GPU has it.
struct Side {
  // Of a side that every GPU has whole.
  Side(int64_t whole) : size(whole) {}
  // One GPU's slices of matrices that are stored apart, and fused when they are loaded.
  static Side sliced(std::initializer_list<int64_t> slices) {
    Side side(0);
    for (const int64_t slice : slices) {
      side.size += slice;
      if (slice % kScaleBlock != 0) side.ragged_slice = slice;
    }
    return side;
  }

  int64_t size;
  int64_t ragged_slice = 0;  // one that is no whole number of scale blocks
};

// Counts one more block for the layer. Where its name is taken by another shape, it gets a number.
const ModelLayer& count_layer(std::vector<ModelLayer>& layers, ModelLayer layer) {
  const std::string name = layer.name;
  int namesakes = 1;
  for (ModelLayer& other : layers) {
    if (other.name != layer.name) continue;
    if (std::tie(other.n, other.k, other.experts, other.experts_per_token) ==
        std::tie(layer.n, layer.k, layer.experts, layer.experts_per_token)) {
      ++other.blocks;
      return other;
    }
    layer.name = fmt::format("{}_{}", name, ++namesakes);
  }
  layer.blocks = 1;
  return layers.emplace_back(std::move(layer));
}

class ModelReader {
 public:
  ModelReader(const LanguageModel& model, int64_t tp, int64_t expert_tp)
      : family_(model.family), fields_(model), tp_(tp), expert_tp_(expert_tp) {}

  Model read() && {
    for (const auto add_part :
         {&ModelReader::add_attention, &ModelReader::add_dense_mlp, &ModelReader::add_experts}) {
      for (block_ = 0; block_ < fields_.blocks(); ++block_) {
        fields_.enter_block(block_);
        (this->*add_part)();
      }
    }
    fields_.enter_block(std::nullopt);
    if (const int64_t width = block_input_width(); width > 0)
      add("inputs", Side::sliced({share("hidden_size_per_layer_input", fields_.blocks())}), hidden());
    read_fusion();
    if (!fields_.defaults_taken().empty()) {
      model_.notes.push_back(fmt::format("takes {}'s defaults for what its config leaves out: {}",
                                         family_.model_type, joined(fields_.defaults_taken())));
    }
    if (!cut_.empty()) {
      model_.notes.push_back(
          fmt::format("at tp {} has slices that cut a 128-block, so engines cannot shard block-scaled "
                      "weights that way: {}",
                      tp_, joined(cut_)));
    }
    return std::move(model_);
  }

 private:
  int64_t hidden() { return fields_.size("hidden_size"); }

  // One GPU's part of `times` a field's value.
  int64_t share_among(int64_t gpus, std::string_view name, int64_t times = 1) {
    const int64_t whole = fields_.size(name) * times;
    if (whole % gpus != 0) fields_.fail(fmt::format("tp {} does not divide {} ({})", gpus, name, whole));
    return whole / gpus;
  }

  int64_t share(std::string_view name, int64_t times = 1) { return share_among(tp_, name, times); }

  [[nodiscard]] bool ends_period(int64_t period) const { return (block_ + 1) % period == 0; }

  void add(std::string name, Side n, Side k, ModelLayer layer = {}) {
    if (std::max(n.size, k.size) > INT_MAX)
      fields_.fail(fmt::format("the layer {} has a size over the limit of {}", name, INT_MAX));
    layer.name = std::move(name);
    layer.n = n.size;
    layer.k = k.size;
    const ModelLayer& counted = count_layer(model_.gemms, std::move(layer));
    const int64_t ragged = std::max(n.ragged_slice, k.ragged_slice);
    if ((counted.experts > 0 ? expert_tp_ : tp_) > 1 && ragged > 0 && counted.blocks == 1)
      cut_.push_back(fmt::format("{} ({})", counted.name, ragged));
  }

  void add_attention() {
    switch (family_.attention) {
      case Attention::grouped: return add_heads({});
      case Attention::latent: return add_latent_attention();
      case Attention::indexed: add_latent_attention(); return add_indexer();
      case Attention::hybrid: return add_hybrid_attention();
      case Attention::gemma4: return add_gemma4_attention();
    }
  }

  struct Heads {
    std::string prefix;
    std::string_view dim_field = "head_dim";
    std::string_view kv_field = "num_key_value_heads";
    bool gated = false;  // each query comes with a gate for the output
    bool keys = true;
    bool values = true;
  };

  void add_heads(const Heads& heads) {
    const int64_t all_heads = fields_.size("num_attention_heads");
    const int64_t own_heads = share("num_attention_heads");
    const int64_t all_kv_heads = fields_.optional(heads.kv_field).value_or(all_heads);
    // With fewer key and value heads than GPUs, each head is copied to several.
    const int64_t kv_heads = all_kv_heads == all_heads ? own_heads
                             : tp_ % all_kv_heads == 0 ? 1
                                                       : share(heads.kv_field);
    const int64_t dim = fields_.optional(heads.dim_field).value_or(hidden() / all_heads);
    if (dim == 0) fields_.fail("the field 'head_dim' is missing, and hidden_size is less than the heads");
    const int64_t query = own_heads * dim;
    const int64_t key = heads.keys ? kv_heads * dim : 0;
    const int64_t value = heads.values ? key : 0;
    add(heads.prefix + "q" + (key > 0 ? "k" : "") + (value > 0 ? "v" : ""),
        Side::sliced({heads.gated ? 2 * query : query, key, value}), hidden());
    add(heads.prefix + "o", hidden(), Side::sliced({query}));
  }

  void add_latent_attention() {
    const int64_t heads = share("num_attention_heads");
    const int64_t kv_rank = fields_.size("kv_lora_rank");
    const int64_t rope_dim = fields_.size("qk_rope_head_dim");
    const int64_t nope_dim = fields_.size("qk_nope_head_dim");
    const int64_t value_dim = fields_.size("v_head_dim");
    const Side queries = Side::sliced({heads * (nope_dim + rope_dim)});
    if (const std::optional<int64_t> query_rank = fields_.optional("q_lora_rank")) {
      add("qkv_a", *query_rank + kv_rank + rope_dim, hidden());
      add("q_b", queries, *query_rank);
    } else {
      add("q", queries, hidden());
      add("kv_a", kv_rank + rope_dim, hidden());
    }
    add("kv_b", Side::sliced({heads * (nope_dim + value_dim)}), kv_rank);
    add("o", hidden(), Side::sliced({heads * value_dim}));
  }

  // A block without one uses the tokens that an earlier block picked.
  bool has_indexer() {
    if (const auto kind = fields_.kind("indexer_types", block_, {"full", "shared"})) return kind == 0;
    const Node* pattern = fields_.given("index_topk_pattern");
    if (pattern == nullptr) {
      const int64_t offset = fields_.optional("index_skip_topk_offset", 0).value_or(2);
      const int64_t period = std::max<int64_t>(fields_.optional("index_topk_freq", 0).value_or(1), 1);
      return std::max<int64_t>(block_ - offset + 1, 0) % period == 0;
    }
    if (pattern->kind == Node::Kind::list) return fields_.kind(pattern->key, block_, {"full", "shared"}) == 0;
    if (std::ssize(pattern->text) < fields_.blocks() ||
        pattern->text.find_first_not_of("FS") != std::string::npos)
      pattern->fail("expected an F or an S for each block");
    return pattern->text[block_] == 'F';
  }

  void add_indexer() {
    if (!has_indexer()) return;
    const int64_t heads = fields_.size("index_n_heads");
    const int64_t dim = fields_.size("index_head_dim");
    add("index_q", heads * dim, fields_.size("q_lora_rank"));
    add("index_k", dim, hidden());
    add("index_weights", heads, hidden(), {.part = Part::gate});
  }

  bool has_full_attention(const std::string& other_type, int64_t period) {
    const auto kind = fields_.kind("layer_types", block_, {"full_attention", other_type});
    return kind ? kind == 0 : ends_period(period);
  }

  void add_hybrid_attention() {
    if (has_full_attention("linear_attention", fields_.optional("full_attention_interval").value_or(4)))
      return add_heads({.gated = fields_.flag("attn_output_gate", true)});
    const int64_t value_heads = share("linear_num_value_heads");
    const int64_t key = share("linear_num_key_heads") * fields_.size("linear_key_head_dim");
    const int64_t value = value_heads * fields_.size("linear_value_head_dim");
    add("delta_qkvz", Side::sliced({key, key, value, value}), hidden());
    add("delta_ba", 2 * value_heads, hidden(), {.part = Part::gate});
    add("delta_o", hidden(), Side::sliced({value}));
  }

  // The last blocks of some Gemmas use the keys and values of earlier ones.
  bool reuses_keys() {
    if (family_.attention != Attention::gemma4) return false;
    const int64_t reusing = fields_.optional("num_kv_shared_layers", 0).value_or(0);
    if (reusing > fields_.blocks()) fields_.fail("num_kv_shared_layers is more than num_hidden_layers");
    return block_ >= fields_.blocks() - reusing;
  }

  int64_t block_input_width() {
    return family_.attention == Attention::gemma4
               ? fields_.optional("hidden_size_per_layer_input", 0).value_or(0)
               : 0;
  }

  void add_gemma4_attention() {
    Heads heads{.keys = !reuses_keys()};
    if (has_full_attention("sliding_attention", 6) || block_ + 1 == fields_.blocks()) {
      heads.prefix = "global_";
      heads.values = !fields_.flag("attention_k_eq_v");
      // Newer files list the global heads' sizes block by block.
      if (fields_.given("per_layer_config") == nullptr) {
        heads.dim_field = "global_head_dim";
        if (!heads.values && fields_.given("num_global_key_value_heads") != nullptr)
          heads.kv_field = "num_global_key_value_heads";
      }
    }
    add_heads(heads);
    if (const int64_t width = block_input_width(); width > 0) {
      add("input_gate", width, hidden());
      add("input_up", hidden(), width);
    }
  }

  bool has_experts() {
    switch (family_.experts.sparsity) {
      case Sparsity::none: return false;
      case Sparsity::all: return true;
      case Sparsity::beside_dense: return fields_.flag("enable_moe_block");
      case Sparsity::stepped:
        return !fields_.lists("mlp_only_layers", block_).value_or(false) &&
               ends_period(fields_.optional("decoder_sparse_step").value_or(1)) &&
               fields_.optional("num_experts", 0) > 0;
      case Sparsity::interleaved:
        return fields_.lists("moe_layers", block_)
            .value_or(ends_period(fields_.optional("interleave_moe_layer_step").value_or(1)));
      case Sparsity::after_dense: break;
    }
    if (const auto kind = fields_.kind("mlp_layer_types", block_, {"sparse", "dense"})) return kind == 0;
    return block_ >= fields_.optional("first_k_dense_replace", 0).value_or(0) &&
           block_ % fields_.optional("moe_layer_freq").value_or(1) == 0;
  }

  // `prefix` is that of its two GEMMs.
  void add_mlp(const std::string& prefix, int64_t width, ModelLayer whole) {
    whole.part = Part::mlp;
    add(prefix + "gate_up", Side::sliced({width, width}), hidden(), whole);
    add(prefix + "down", hidden(), Side::sliced({width}), whole);
    whole.n = width;
    whole.k = hidden();
    count_layer(model_.mlps, std::move(whole));
  }

  void add_dense_mlp() {
    const Sparsity sparsity = family_.experts.sparsity;
    if (sparsity != Sparsity::beside_dense && has_experts()) return;
    if (reuses_keys() && fields_.flag("use_double_wide_mlp"))
      return add_mlp("wide_", share("intermediate_size", 2), {"wide_mlp"});
    add_mlp("", share(sparsity == Sparsity::interleaved ? "intermediate_size_mlp" : "intermediate_size"),
            {"mlp"});
  }

  void add_experts() {
    if (!has_experts()) return;
    const bool interleaved = family_.experts.sparsity == Sparsity::interleaved;
    const std::string_view width = interleaved || family_.experts.sparsity == Sparsity::all
                                       ? "intermediate_size"
                                       : "moe_intermediate_size";
    const int64_t experts = fields_.size("num_experts");
    const int64_t chosen = fields_.size("num_experts_per_tok");
    if (chosen > experts)
      fields_.fail(fmt::format("num_experts_per_tok is {}, but there are {} experts", chosen, experts));
    add_mlp("expert_", share_among(expert_tp_, width),
            {.name = "experts", .experts = experts, .experts_per_token = chosen});
    if (const int64_t shared = interleaved ? 1 : fields_.optional("n_shared_experts", 0).value_or(0);
        shared > 0) {
      add_mlp("shared_", share(width, shared), {"shared"});
    } else if (fields_.optional("shared_expert_intermediate_size", 0) > 0) {
      add_mlp("shared_", share("shared_expert_intermediate_size"), {"shared"});
    }
  }

  void read_fusion() {
    Fusion& fusion = model_.fusion;
    fusion.residual = true;
    fusion.epsilon = static_cast<float>(fields_.number("rms_norm_eps").value_or(family_.sizes.rms_norm_eps));
    if (family_.activation == "gpt-oss") {
      fusion.activation = Activation::gpt_oss;
      fusion.gate_layout = GateLayout::interleaved;
      const Node* limit = fields_.given("swiglu_limit");
      if (limit == nullptr || limit->text != "Infinity")
        fusion.swiglu_limit = static_cast<float>(fields_.number("swiglu_limit").value_or(7));
      return;
    }
    const Node* named = fields_.given("hidden_activation");
    const std::string_view activation = named != nullptr ? named->text : family_.activation;
    if (activation != "silu" && activation != "swish") model_.other_activation = activation;
  }

  const Family& family_;
  ModelFields fields_;
  int64_t tp_;
  int64_t expert_tp_;
  int64_t block_ = 0;
  Model model_;
  std::vector<std::string> cut_;
};

}  // namespace

Model read_model(const Node& config, int64_t tp, int64_t expert_tp) {
  return ModelReader(language_model(config), tp, expert_tp).read();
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
