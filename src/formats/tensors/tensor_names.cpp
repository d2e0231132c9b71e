#include "formats/tensors/tensor_names.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <initializer_list>

#include "base/text/text.hpp"

namespace fp8bench {
namespace {

struct ProjectionName {
  std::string_view name;
  bool is_down = false;
  std::string_view partner;
};

constexpr std::array kProjectionNames = std::to_array<ProjectionName>({
    {"gate_up_proj", false, "down_proj"},
    {"down_proj", true, "gate_up_proj"},
    {"w13_weight", false, "w2_weight"},
    {"w2_weight", true, "w13_weight"},
    {"input_linear", false, "output_linear"},
    {"output_linear", true, "input_linear"},
    {"gate_proj"},
    {"up_proj"},
    {"w1"},
    {"w3"},
    {"w2", true},
});

// What comes up to the last dot, with the dot, and what comes after.
std::pair<std::string, std::string> cut_at_last_dot(const std::string& name) {
  const std::size_t start = name.rfind('.') + 1;
  return {name.substr(0, start), name.substr(start)};
}

bool matches_any(const std::string& text, std::initializer_list<const char*> globs) {
  const std::string lower = lower_case(text);
  return std::any_of(globs.begin(), globs.end(), [&](const char* glob) { return glob_matches(glob, lower); });
}

}  // namespace

std::string layer_of(const std::string& name) {
  // The second is torchao's.
  for (const std::string_view suffix : {".weight", "._weight_qdata"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

bool is_bias_name(const std::string& name) {
  return matches_any(cut_at_last_dot(name).second, {"bias", "biases", "*_bias", "*_biases", "bias_*"});
}

bool is_scale_name(const std::string& name) {
  return matches_any(name, {"*.zero", "*.zeros", "*.scb"}) ||
         matches_any(cut_at_last_dot(name).second,
                     {"scale", "*_scale", "*scales", "*scale_inv", "*_scale_ub", "*_scale_[0-9]", "qscale_*",
                      "scale_weight", "scale_input", "qzeros", "*zero_point", "*absmax", "*quant_map"});
}

std::vector<std::string> scale_names(const std::string& weight) {
  const std::string layer = layer_of(weight);
  return {weight + "_scale_inv",
          weight + "_scale",
          layer + ".scale",
          layer + ".qscale_weight",
          layer + ".scale_weight",
          layer + ".weight_scale",
          layer + ".weight_scale_inv",
          layer + "_weight_scale",
          layer + "._weight_scale",
          layer + "_scale"};
}

std::vector<std::string> input_scale_names(const std::string& weight) {
  const std::string layer = layer_of(weight);
  return {layer + ".input_scale", layer + ".activation_scale", layer + ".qscale_act",
          layer + ".scale_input", layer + "_input_scale",      layer + "_activation_scale"};
}

std::vector<std::string> bias_names(const std::string& weight) {
  return {layer_of(weight) + "_bias", layer_of(weight) + ".bias"};
}

bool has_gpt2_name(const std::string& name) {
  return name.ends_with(".weight") &&
         matches_any(cut_at_last_dot(layer_of(name)).second, {"c_attn", "q_attn", "c_proj", "c_fc"});
}

bool has_linear_name(const std::string& name) {
  return name.ends_with(".weight") && matches_any(cut_at_last_dot(layer_of(name)).second,
                                                  {"*_proj*", "*embed*", "wte", "wpe", "lm_head", "dense*",
                                                   "fc[0-9]", "gate", "router", "w[123qkvo]"});
}

std::optional<Slab> as_slab(const std::string& name) {
  const auto [stack, digits] = cut_at_last_dot(name);
  const std::optional<std::size_t> index = whole_number(digits);
  if (stack.empty() || !index || *index > INT_MAX) return std::nullopt;
  return Slab{stack.substr(0, stack.size() - 1), static_cast<int64_t>(*index)};
}

bool mentions_experts(const std::string& name) { return matches_any(name, {"*expert*", "*moe*"}); }

bool is_of_one_expert(const std::string& name) {
  return matches_any(name, {"*experts.[0-9]*", "*experts.*.[0-9]*", "*moe.*.[0-9]*"});
}

std::vector<Slab> stacked_forms(const std::string& weight) {
  const std::string layer = layer_of(weight);
  const std::optional<Projection> projection = projection_of(weight);
  const std::optional<Slab> expert = as_slab(layer.substr(0, layer.rfind('.')));
  if (!projection || !expert || !expert->stack.ends_with("experts")) return {};
  std::string stack = expert->stack + (projection->is_down ? ".down_proj" : ".gate_up_proj");
  std::vector<Slab> forms{{stack, expert->index}};
  constexpr std::string_view kMixtral = "block_sparse_moe";  // which transformers renames too
  if (const std::size_t at = stack.find(kMixtral); at != std::string::npos)
    forms.push_back({stack.replace(at, kMixtral.size(), "mlp"), expert->index});
  return forms;
}

std::optional<Projection> projection_of(const std::string& name) {
  const std::string layer = layer_of(name);
  const auto [path, last] = cut_at_last_dot(layer);
  for (const ProjectionName& known : kProjectionNames) {
    if (known.name != last) continue;
    if (known.partner.empty()) return Projection{known.is_down};
    return Projection{known.is_down, std::string(path).append(known.partner).append(name, layer.size())};
  }
  return std::nullopt;
}

}  // namespace fp8bench
