#include "formats/tensors/checkpoint_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <nlohmann/json.hpp>
#include <set>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "base/text/encoding.hpp"
#include "base/text/python_json.hpp"
#include "formats/tensors/header.hpp"

namespace fp8bench {
namespace {

using Tree = nlohmann::json;

// Null where there is no such member.
const Tree& member(const Tree& object, const char* key) {
  static const Tree kNull;
  return object.contains(key) ? object[key] : kNull;
}

int64_t size_in(const Tree& value, const char* key) {
  if (!value.is_number_unsigned() || value < 1 || value > INT_MAX)
    throw InputError(fmt::format("its {} has a size that is not a whole number above 0", key));
  return value.get<int64_t>();
}

Scaling block_in(const Tree& object, const char* key) {
  const Tree& sizes = member(object, key);
  if (!sizes.is_array() || sizes.size() != 2) throw InputError(fmt::format("its {} is not two sizes", key));
  return {size_in(sizes[0], key), size_in(sizes[1], key)};
}

// Of compressed-tensors, where each group of layers has a scheme.
void read_groups(const Tree& groups, CheckpointConfig& config) {
  bool any_static = false;
  for (const Tree& group : groups) {
    const Tree& weights = member(group, "weights");
    if (member(weights, "type") != "float" || member(weights, "num_bits") != 8) continue;
    const Tree& strategy = member(weights, "strategy");
    if (strategy == "tensor") config.scalings.push_back(kPerTensor);
    if (strategy == "channel") config.scalings.push_back(kPerRow);
    if (strategy == "group")
      config.scalings.push_back({1, size_in(member(weights, "group_size"), "group_size")});
    if (strategy == "block") config.scalings.push_back(block_in(weights, "block_structure"));
    any_static |= member(member(group, "input_activations"), "dynamic") != true;
    config.scales_inputs_dynamically = !any_static;
    const Tree& inputs = member(group, "input_activations");
    config.scales_inputs_statically |= member(inputs, "dynamic") == false;
    // A case quantizes x as is usual beside such weights.
    const Tree usual = member(inputs, "dynamic") == false ? Tree("tensor")
                       : strategy == "channel"            ? Tree("token")
                       : strategy == "block"              ? Tree("group")
                                                          : strategy;
    if (const Tree& own = member(inputs, "strategy"); own.is_string() && own != usual)
      config.unapplied.push_back("input_activations.strategy " + own.dump());
    if (!inputs.is_object())
      config.unapplied.emplace_back("input_activations null, which leaves x unquantized");
  }
}

// Adds every setting that is neither read above, nor shown by the tensors, nor a note on how they were made.
void list_unapplied(const Tree& settings, const std::string& path, int depth,
                    std::vector<std::string>& found) {
  constexpr int kDeepest = 6;
  constexpr std::size_t kMostListed = 64;
  static const std::set<std::string> kAccountedFor{"quant_method",
                                                   "fmt",
                                                   "format",
                                                   "weight_block_size",
                                                   "activation_scheme",
                                                   "num_bits",
                                                   "type",
                                                   "strategy",
                                                   "group_size",
                                                   "scale_dtype",
                                                   "block_structure",
                                                   "dynamic",
                                                   "targets",
                                                   "ignore",
                                                   "ignored_layers",
                                                   "exclude",
                                                   "exclude_modules",
                                                   "modules_to_not_convert",
                                                   "observer",
                                                   "observer_kwargs",
                                                   "quantization_status",
                                                   "global_compression_ratio",
                                                   "version",
                                                   "producer"};
  for (const auto& [key, value] : settings.items()) {
    // A whole scheme, such as that of the KV cache, is named without its parts.
    const bool is_scheme = value.contains("num_bits") && key != "weights" && key != "input_activations";
    if (kAccountedFor.contains(key) || value.empty() || value == (key == "symmetric")) continue;
    if (value.is_object() && !is_scheme && depth < kDeepest) {
      list_unapplied(value, path + key + ".", depth + 1, found);
    } else {
      const std::string text =
          value.is_primitive() ? fmt::format("{}{} {}", path, key, value.dump()) : path + key;
      if (found.size() < kMostListed && std::ranges::count(found, text) == 0) found.push_back(text);
    }
  }
}

CheckpointConfig config_in(const Tree& root) {
  const Tree& text = member(root, "text_config");
  CheckpointConfig config;
  for (const Tree* model : {&root, &text}) {
    for (const char* key : {"n_embd", "hidden_size"}) {
      if (const Tree& size = member(*model, key); size.is_number_unsigned())
        config.hidden_size = size_in(size, key);
    }
    if (const Tree& type = member(*model, "model_type"); type.is_string()) config.model_type = type;
  }
  for (const Tree* scheme : {&member(root, "quantization_config"), &member(text, "quantization_config"),
                             &member(root, "compression_config")}) {
    if (!scheme->is_object()) continue;
    if (!member(*scheme, "weight_block_size").is_null())
      config.scalings.push_back(block_in(*scheme, "weight_block_size"));
    config.scales_inputs_dynamically = member(*scheme, "activation_scheme") == "dynamic";
    config.scales_inputs_statically = member(*scheme, "activation_scheme") == "static";
    if (member(*scheme, "quant_method") == "fbgemm_fp8") config.scalings.push_back(kPerRow);
    read_groups(member(*scheme, "config_groups"), config);
    list_unapplied(*scheme, "", 0, config.unapplied);
    break;
  }
  return config;
}

}  // namespace

CheckpointConfig read_checkpoint_config(const std::filesystem::path& path) {
  const std::string text(utf8_text(read_file(path, kMaxHeaderBytes), path.string()));
  return naming(path.string(), [&] {
    const Tree root = Tree::parse(with_finite_numbers(text), nullptr, /*allow_exceptions=*/false,
                                  /*ignore_comments=*/true);
    if (!root.is_object()) throw InputError("it is not a valid JSON object");
    return config_in(root);
  });
}

}  // namespace fp8bench
