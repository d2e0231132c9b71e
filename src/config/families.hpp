// The families of models whose layers are known, each as a row of data.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "config/source.hpp"
#include "kernels/fused/problem.hpp"

namespace fp8bench::config {

enum class Attention : std::uint8_t {
  grouped,        // queries, and fewer keys and values
  latent,         // compressed, as in DeepSeek-V2
  indexed,        // latent, with DeepSeek-V3.2's indexer
  hybrid,         // mostly gated DeltaNet, and gated attention in some blocks
  gemma4,         // local and global heads of different sizes, shared keys, and an input for each block
  sparse,         // grouped, with MiniMax-M3's indexer in some blocks
  windowed,       // grouped, with twice the keys in the local blocks, and narrower values
  mamba,          // each block is a Mamba mixer, grouped attention, an MLP or experts
  delta_latent,   // mostly Kimi's delta attention, and latent attention in some blocks
  delta_indexed,  // the same with an indexer
  compressed,     // DeepSeek-V4's: one key head, and low ranks for the query and the output
};

// Which blocks have routed experts.
enum class Sparsity : std::uint8_t {
  none,
  all,          // of `intermediate_size`
  stepped,      // by `decoder_sparse_step` and `mlp_only_layers`
  after_dense,  // by `first_k_dense_replace`, or `mlp_layer_types`
  interleaved,  // by `interleave_moe_layer_step`, or `moe_layers`; each has one shared expert
  by_pattern,   // those that have nothing else
  beside_dense  // all or none, by `enable_moe_block`; each keeps its MLP
};

// The numbers are what `transformers` takes for a field that a config leaves out. 0 stands for none.
struct Family {
  struct Sizes {
    int64_t hidden_size;
    int64_t num_hidden_layers;
    int64_t num_attention_heads;
    int64_t num_key_value_heads;
    int64_t head_dim;
    int64_t intermediate_size;
    double rms_norm_eps;
  };
  struct Experts {
    Sparsity sparsity = Sparsity::none;
    int64_t num_experts = 0;
    int64_t num_experts_per_tok = 0;
    int64_t moe_intermediate_size = 0;
  };
  using Fields = std::vector<std::pair<std::string_view, int64_t>>;

  std::string_view model_type;
  Sizes sizes;
  Experts experts;
  Attention attention = Attention::grouped;
  std::vector<Fields> more;
  std::string_view activation = "silu";
  Norm norm = Norm::rms;

  [[nodiscard]] std::optional<int64_t> default_of(std::string_view field) const;
};

const std::vector<Family>& families();

struct LanguageModel {
  const Node& config;  // of a multimodal model, the part for text
  const Family& family;
};

// Throws InputError for an unknown family, and for a class whose layers may differ from its family's.
LanguageModel language_model(const Node& config);

}  // namespace fp8bench::config
