// What checkpoints call their tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fp8bench {

// "model.layers.0.mlp.up_proj.weight" without ".weight".
std::string layer_of(const std::string& name);

bool is_bias_name(const std::string& name);
// Scales and zero points, of FP8 or of any other format.
bool is_scale_name(const std::string& name);

// Each of these lists the likeliest first.
std::vector<std::string> scale_names(const std::string& weight);
std::vector<std::string> input_scale_names(const std::string& weight);
std::vector<std::string> bias_names(const std::string& weight);

// A weight of c_attn, q_attn, c_proj or c_fc.
bool has_gpt2_name(const std::string& name);

// A weight of a layer whose name PyTorch's models give to an nn.Linear or an nn.Embedding.
bool has_linear_name(const std::string& name);

// One slab of a 3-D tensor, which is called STACK.INDEX.
struct Slab {
  std::string stack;
  int64_t index = 0;

  [[nodiscard]] std::string name() const { return stack + "." + std::to_string(index); }
};

std::optional<Slab> as_slab(const std::string& name);

bool mentions_experts(const std::string& name);
// Whether it is one routed expert's, as "mlp.experts.3.up_proj.weight" and "mlp.experts.down_proj.3.input"
// are.
bool is_of_one_expert(const std::string& name);
// For an expert that has tensors of its own, the slabs that hold it once a framework has stacked them.
std::vector<Slab> stacked_forms(const std::string& weight);

// What a name says of a matrix's part in an MLP.
struct Projection {
  bool is_down = false;  // the hidden size is its N, and not its K
  // The down projection of gate and up in one matrix, or the other way round. Empty for other names.
  std::string partner;
};

std::optional<Projection> projection_of(const std::string& name);

}  // namespace fp8bench
