// From a Hugging Face config.json to the linear layers of one forward pass on one GPU.
#pragma once

#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "config/source.hpp"

namespace fp8bench::config {

// A linear layer, or a whole MLP, that the model has `blocks` times.
struct ModelLayer {
  enum class Part : std::uint8_t {
    projection,
    gate,  // a few outputs for each head, which engines do not quantize
    mlp,   // an MLP, or one of its two GEMMs
  };

  std::string name;
  int64_t n = 0;
  int64_t k = 0;
  int64_t blocks = 0;
  int64_t experts = 0;  // routed experts in each block; 0 for a layer that sees every token
  int64_t experts_per_token = 0;
  Part part = Part::projection;
};

struct Model {
  std::vector<ModelLayer> gemms;
  // Dense MLPs, routed experts and shared experts, each whole: N is the intermediate size and K the hidden.
  std::vector<ModelLayer> mlps;
  Fusion fusion;                   // of the MLPs
  std::string other_activation;    // the model's, where `fusion` has another in its place
  std::vector<std::string> notes;  // each carries on a sentence that starts with the model's name
};

// `tp` GPUs share each layer, but `expert_tp` of them each routed expert. Throws InputError for a missing
// field, an unknown architecture, or a number of GPUs that does not divide.
Model read_model(const Node& config, int64_t tp, int64_t expert_tp);

// A layer as single GEMMs: a forward pass has `count` of them, of `m` rows each.
struct LayerLoad {
  int64_t m = 0;
  int64_t count = 0;
};
LayerLoad layer_load(const ModelLayer& layer, int64_t tokens);

}  // namespace fp8bench::config
