// From a Hugging Face config.json to the GEMMs of one forward pass on one GPU.
#pragma once

#include <string>
#include <vector>

#include "config/source.hpp"
#include "core/case.hpp"

namespace fp8bench::config {

// A linear layer that the model has `blocks` times.
struct ModelLayer {
  std::string name;
  int64_t n = 0;
  int64_t k = 0;
  int64_t blocks = 0;
  int64_t experts = 0;  // routed experts in each block; 0 for a layer that sees every token
  int64_t experts_per_token = 0;
};

// Throws InputError for a missing field, an unknown architecture, or a `tp` that does not divide.
std::vector<ModelLayer> model_layers(const Node& config, int64_t tp);

// How a forward pass uses a layer: `count` GEMMs of `m` rows each.
struct LayerLoad {
  int64_t m = 0;
  int64_t count = 0;
};
LayerLoad layer_load(const ModelLayer& layer, int64_t tokens);

}  // namespace fp8bench::config
