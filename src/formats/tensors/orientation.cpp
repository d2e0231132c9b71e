#include "formats/tensors/orientation.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "formats/tensors/stored_scales.hpp"
#include "formats/tensors/tensor_names.hpp"

namespace fp8bench {
namespace {

using enum WeightOrder;
using Found = std::optional<WeightOrder>;

// The values of `model_type` whose c_attn and so on are Conv1D layers, which store [K,N].
constexpr auto kConv1dModels =
    std::to_array<std::string_view>({"gpt2", "openai-gpt", "imagegpt", "decision_transformer", "clvp"});

// Gate and up are [E,2I,H] beside a down of [E,H,I], or else [E,H,2I] beside [E,I,H].
Found of_pair(const Tensor& gate_up, const Tensor& down) {
  const std::vector<int64_t>& first = gate_up.shape;
  const std::vector<int64_t>& second = down.shape;
  if (first.size() != 3 || second.size() != 3) return std::nullopt;
  if (first[1] == 2 * second[2] && first[2] == second[1]) return nk;
  if (first[2] == 2 * second[1] && first[1] == second[2]) return kn;
  return std::nullopt;
}

// `size` is known to be N, or else K.
Found by_size(const Tensor& weight, int64_t size, bool is_n) {
  const bool is_rows = weight.shape.end()[-2] == size;
  if (is_rows == (weight.columns() == size)) return std::nullopt;
  return is_rows == is_n ? nk : kn;
}

Found by_bias(const Tensor& weight, Shards& shards) {
  const Tensor* bias = shards.find_first(bias_names(weight.name));
  return bias == nullptr ? std::nullopt : by_size(weight, bias->columns(), /*is_n=*/true);
}

Found by_scales(const Tensor& weight, const Tensor* scales, const CheckpointConfig& config) {
  if (scales == nullptr) return std::nullopt;
  const StoredScales stored(weight, *scales, config.scalings);
  if (stored.fit(false) == stored.fit(true)) return std::nullopt;
  return stored.fit(true) ? kn : nk;
}

Found of_stack(const Tensor& stack, const Tensor* scales, Shards& shards, const CheckpointConfig& config) {
  const std::optional<Projection> projection = projection_of(stack.name);
  Found found;
  if (const Tensor* partner = projection ? shards.find(projection->partner) : nullptr)
    found = projection->is_down ? of_pair(*partner, stack) : of_pair(stack, *partner);
  if (!found) found = by_bias(stack, shards);
  if (!found) found = by_scales(stack, scales, config);
  if (!found && projection) found = by_size(stack, config.hidden_size, projection->is_down);
  return found;
}

// GPT-2 stores these as [K,N], and models that took over its names as [N,K]. A square one shows nothing, but
// all of a model's lie alike.
Found of_gpt2_name(const Tensor& weight, Shards& shards, const CheckpointConfig& config) {
  const auto shown_by = [&](const Tensor& layer) {
    const Found found = by_bias(layer, shards);
    return found ? found : by_size(layer, config.hidden_size, /*is_n=*/layer.name.ends_with("c_proj.weight"));
  };
  if (const Found found = shown_by(weight)) return found;
  if (std::ranges::count(kConv1dModels, config.model_type) > 0) return kn;
  for (const auto& [name, shard] : shards.paths_by_name()) {
    if (!has_gpt2_name(name) || shards.at(name).shape.size() != 2) continue;
    if (const Found found = shown_by(shards.at(name))) return found;
  }
  return std::nullopt;
}

}  // namespace

Found shown_orientation(const Tensor& weight, const Tensor* scales, Shards& shards,
                        const CheckpointConfig& config) {
  if (weight.shape.size() == 3) return of_stack(weight, scales, shards, config);
  if (has_gpt2_name(weight.name)) {
    const Found found = of_gpt2_name(weight, shards, config);
    return found ? found : by_scales(weight, scales, config);
  }
  if (const Found found = by_bias(weight, shards)) return found;
  const Found usual = usual_orientation(weight);
  // In the models of `transformers`, all other matrices are nn.Linear's or nn.Embedding's.
  if (usual != kn && (!config.model_type.empty() || has_linear_name(weight.name))) return nk;
  return usual ? std::nullopt : by_scales(weight, scales, config);
}

Found usual_orientation(const Tensor& weight) {
  if (weight.shape.size() != 2 || has_gpt2_name(weight.name)) return std::nullopt;
  if (weight.name.ends_with("kernel")) return kn;
  // `w` is what fp8bench itself calls an [N,K] matrix.
  return weight.name.ends_with("weight") || weight.name.ends_with("_weight_qdata") || weight.name == "w"
             ? Found(nk)
             : std::nullopt;
}

}  // namespace fp8bench
