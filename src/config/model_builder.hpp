// What reading any part of a model needs: its fields, one GPU's share of them, and the list of layers so far.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <tuple>

#include "config/model_fields.hpp"
#include "config/models.hpp"

namespace fp8bench::config {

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
inline const ModelLayer& count_layer(std::vector<ModelLayer>& layers, ModelLayer layer) {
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

class ModelBuilder {
 public:
  ModelBuilder(const LanguageModel& model, int64_t tp, int64_t expert_tp)
      : family_(model.family), fields_(model), tp_(tp), expert_tp_(expert_tp) {}

 protected:
  using Part = ModelLayer::Part;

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

  // In a model whose blocks each have one part, that of this block as a letter: M for Mamba, * for attention,
  // - for an MLP and E for experts.
  char only_part() {
    constexpr std::string_view kLetters = "M*-EM*";
    if (const auto kind =
            fields_.kind("layer_types", block_,
                         {"linear_attention", "full_attention", "mlp", "moe", "mamba", "attention"}))
      return kLetters[*kind];
    const Node* pattern = fields_.given("hybrid_override_pattern");
    if (pattern == nullptr) return std::string_view("ME*-")[block_ % 4];
    if (kLetters.find(pattern->text[block_]) == std::string_view::npos)
      pattern->fail("expected M, *, - or E for each block");
    return pattern->text[block_];
  }

  void note(std::string text) {
    if (std::ranges::count(model_.notes, text) == 0) model_.notes.push_back(std::move(text));
  }

  const Family& family_;
  ModelFields fields_;
  int64_t tp_;
  int64_t expert_tp_;
  int64_t block_ = 0;
  Model model_;
  std::vector<std::string> cut_;
};

}  // namespace fp8bench::config
