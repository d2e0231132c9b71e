// The projections of a block's attention, or of what a family has in its place.
#pragma once

#include "config/model_builder.hpp"

namespace fp8bench::config {

class AttentionBuilder : public ModelBuilder {
 public:
  using ModelBuilder::ModelBuilder;

 protected:
  void add_attention() {
    switch (family_.attention) {
      case Attention::grouped: return add_heads({});
      case Attention::latent: return add_latent_attention();
      case Attention::indexed: add_latent_attention(); return add_indexer();
      case Attention::hybrid: return add_hybrid_attention();
      case Attention::gemma4: return add_gemma4_attention();
      case Attention::sparse: return add_sparse_attention();
      case Attention::windowed: return add_windowed_attention();
      case Attention::mamba: return add_mamba_or_attention();
      case Attention::delta_latent:
      case Attention::delta_indexed: return add_delta_or_latent_attention();
      case Attention::compressed: return add_compressed_attention();
    }
  }

 private:
  struct Heads {
    std::string prefix;
    std::string_view dim_field = "head_dim";
    std::string_view kv_field = "num_key_value_heads";
    bool gated = false;  // each query comes with a gate for the output
    bool keys = true;
    bool values = true;
    int64_t kv_times = 1;
    int64_t value_dim = 0;  // where it is not that of the keys
  };

  void add_heads(const Heads& heads) {
    const int64_t all_heads = fields_.size("num_attention_heads");
    const int64_t own_heads = share("num_attention_heads");
    const int64_t all_kv_heads = fields_.optional(heads.kv_field).value_or(all_heads) * heads.kv_times;
    // With fewer key and value heads than GPUs, each head is copied to several.
    const int64_t kv_heads = all_kv_heads == all_heads ? own_heads
                             : tp_ % all_kv_heads == 0 ? 1
                                                       : share(heads.kv_field, heads.kv_times);
    const int64_t dim = fields_.optional(heads.dim_field).value_or(hidden() / all_heads);
    if (dim == 0) fields_.fail("the field 'head_dim' is missing, and hidden_size is less than the heads");
    const int64_t query = own_heads * dim;
    const int64_t key = heads.keys ? kv_heads * dim : 0;
    const int64_t value_dim = heads.value_dim > 0 ? heads.value_dim : dim;
    const int64_t value = heads.values && heads.keys ? kv_heads * value_dim : 0;
    add(heads.prefix + "q" + (key > 0 ? "k" : "") + (value > 0 ? "v" : ""),
        Side::sliced({heads.gated ? 2 * query : query, key, value}), hidden());
    add(heads.prefix + "o", hidden(), Side::sliced({own_heads * value_dim}));
  }

  void add_latent_attention() {
    const int64_t heads = share("num_attention_heads");
    const int64_t kv_rank = fields_.size("kv_lora_rank");
    const int64_t rope_dim = fields_.optional("qk_rope_head_dim", 0).value_or(0);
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
    const auto kind =
        fields_.kind("layer_types", block_, {other_type, "full_attention", "indexed_attention"});
    return kind ? kind != 0 : ends_period(period);
  }

  void add_hybrid_attention() {
    if (has_full_attention("linear_attention", fields_.optional("full_attention_interval").value_or(4))) {
      add_heads({.gated = fields_.flag("attn_output_gate", true)});
      if (!family_.default_of("indexer_n_heads")) return;
      return add("index_qk",
                 (fields_.size("indexer_n_heads") + fields_.size("indexer_kv_heads")) *
                     fields_.size("indexer_head_dim"),
                 hidden());
    }
    const int64_t value_heads = share("linear_num_value_heads");
    const int64_t key = share("linear_num_key_heads") * fields_.size("linear_key_head_dim");
    const int64_t value = value_heads * fields_.size("linear_value_head_dim");
    add("delta_qkvz", Side::sliced({key, key, value, value}), hidden());
    add("delta_ba", 2 * value_heads, hidden(), {.part = Part::gate});
    add("delta_o", hidden(), Side::sliced({value}));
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

  void add_sparse_attention() {
    add_heads({});
    const auto kind = fields_.kind("layer_types", block_, {"indexed_attention", "full_attention"});
    if (kind ? kind != 0
             : fields_.kind("sparse_attention_config.sparse_attention_freq", block_, {"1", "0"}) != 0)
      return;
    add("index_qk", (fields_.size("index_n_heads") + 1) * fields_.size("index_head_dim"), hidden());
  }

  void add_windowed_attention() {
    std::optional<std::size_t> kind =
        fields_.kind("layer_types", block_, {"full_attention", "sliding_attention"});
    if (!kind) kind = fields_.kind("hybrid_layer_pattern", block_, {"0", "1"});
    const bool is_global = kind ? kind == 0 : block_ == 0 || ends_period(6);
    add_heads({.prefix = is_global ? "global_" : "",
               .kv_times = is_global ? 1 : 2,
               .value_dim = fields_.size("v_head_dim")});
  }

  void add_mamba_or_attention() {
    if (only_part() == '*') add_heads({});
    if (only_part() != 'M') return;
    const int64_t heads = share("mamba_num_heads");
    const int64_t inner = heads * fields_.size("mamba_head_dim");
    const int64_t state =
        (tp_ % fields_.size("n_groups") == 0 ? 1 : share("n_groups")) * fields_.size("ssm_state_size");
    add("mamba_in", Side::sliced({inner, inner, state, state, heads}), hidden());
    add("mamba_out", hidden(), Side::sliced({inner}));
  }

  bool has_latent_attention() {
    const std::vector<std::string> kinds{"linear_attention", "full_attention", "indexed_attention",
                                         "deepseek_sparse_attention"};
    if (const auto kind = fields_.kind("layer_types", block_, kinds)) return kind != 0;
    if (family_.attention == Attention::delta_indexed) return ends_period(4);
    return fields_.lists("linear_attn_config.full_attn_layers", block_ + 1)
        .value_or(block_ > 0 && block_ % 4 == 0);
  }

  void add_delta_or_latent_attention() {
    if (has_latent_attention()) {
      add_latent_attention();
      if (fields_.flag("mla_use_output_gate"))
        add("o_gate", Side::sliced({share("num_attention_heads") * fields_.size("v_head_dim")}), hidden());
      if (family_.attention != Attention::delta_indexed || !has_indexer()) return;
      add_indexer();
      return add("index_gate", fields_.size("index_head_dim"), hidden(), {.part = Part::gate});
    }
    const int64_t heads = share("linear_num_heads");
    const int64_t dim = fields_.size("linear_head_dim");
    const Side width = Side::sliced({heads * dim});
    add("delta_qkv", Side::sliced({width.size, width.size, width.size}), hidden());
    add("delta_b", heads, hidden(), {.part = Part::gate});
    for (const std::string gate : {"delta_f", "delta_g"}) {
      if (gate == "delta_g" && fields_.flag("linear_attn_config.use_full_rank_gate")) {
        add(gate, width, hidden());
      } else {
        add(gate + "_a", dim, hidden(), {.part = Part::gate});
        add(gate + "_b", width, dim, {.part = Part::gate});
      }
    }
    add("delta_o", hidden(), width);
  }

  void add_compressed_attention() {
    const int64_t dim = fields_.size("head_dim");
    const int64_t rank = fields_.size("q_lora_rank");
    const Side output_rank = Side::sliced({share("o_groups") * fields_.size("o_lora_rank")});
    add("qkv_a", rank + dim, hidden());
    add("q_b", Side::sliced({share("num_attention_heads") * dim}), rank);
    add("o_a", output_rank, fields_.size("num_attention_heads") * dim / fields_.size("o_groups"));
    add("o_b", hidden(), output_rank);
    note("has a batch for each group of heads in o_a, which is listed as one GEMM of the same work");
    const int64_t index_heads = fields_.size("index_n_heads");
    const int64_t index_dim = fields_.size("index_head_dim");
    if (const std::optional<bool> indexes = fields_.lists("index_source_layer_ids", block_)) {
      note("shares keys between blocks, and its compressors and engram layers are left out");
      if (*indexes) add("index_q", index_heads * index_dim, rank);
      return;
    }
    std::optional<std::size_t> kind =
        fields_.kind("layer_types", block_,
                     {"sliding_attention", "compressed_sparse_attention", "heavily_compressed_attention"});
    if (!kind) kind = fields_.kind("compress_ratios", block_, {"0", "4", "128"});
    if (kind == 0) return;
    if (kind ? kind == 2 : block_ < 2 || block_ % 2 == 0)
      return add("compress_heavily", 2 * dim, hidden(), {.part = Part::gate});
    add("compress", 4 * dim, hidden(), {.part = Part::gate});
    add("index_q", index_heads * index_dim, rank);
    add("index_compress", 4 * index_dim, hidden(), {.part = Part::gate});
    add("index_weights", index_heads, hidden(), {.part = Part::gate});
  }
};

}  // namespace fp8bench::config
