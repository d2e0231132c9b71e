#include "formats/tensors/activations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "formats/tensors/tensor_names.hpp"

namespace fp8bench {
namespace {

std::string usual_input_name(const MatrixInfo& weight) {
  const std::string layer = layer_of(weight.tensor_name);
  return (weight.slab ? Slab{layer, *weight.slab}.name() : layer) + ".input";
}

}  // namespace

MatrixInfo input_named(Shards& inputs, const std::string& name) {
  const std::optional<Slab> slab = inputs.find(name) == nullptr ? as_slab(name) : std::nullopt;
  const Tensor& tensor = inputs.at(slab ? slab->stack : name);
  MatrixInfo info{name, tensor.rows(), tensor.columns(), tensor.wide_type(), {}, tensor.name};
  if (!slab) return info;
  if (tensor.shape.size() != 3 || slab->index >= tensor.shape[0]) {
    throw InputError(
        fmt::format("{}: {} has no rows for expert {}", inputs.label(), tensor.describe(), slab->index));
  }
  info.rows = tensor.shape[1];
  info.slab = slab->index;
  return info;
}

std::optional<std::string> InputFinder::name_for(const MatrixInfo& weight) {
  const std::string layer = layer_of(weight.tensor_name);
  if (const Tensor* own =
          inputs_.find_first({usual_input_name(weight), weight.slab ? weight.name : layer, weight.name})) {
    return own->name;
  }
  // A model with a head calls the same layer by a longer name.
  for (const std::string wrapper : {"model.", "transformer.", "module."}) {
    const std::string usual = usual_input_name(weight);
    const std::string other = usual.starts_with(wrapper) ? usual.substr(wrapper.size()) : wrapper + usual;
    if (inputs_.find(other) != nullptr) return other;
  }
  for (const Slab& slab : weight.slab ? std::vector{Slab{layer, *weight.slab}} : stacked_forms(weight.name)) {
    if (const Tensor* own = inputs_.find(slab.name() + ".input")) return own->name;
    if (const Tensor* all = inputs_.find_first({slab.stack + ".input", slab.stack}))
      return all->shape.size() == 3 && all->shape[0] > 1 ? Slab{all->name, slab.index}.name() : all->name;
  }
  return std::nullopt;
}

// Only a plain word, such as `x` or `hidden_states`, is left.
bool InputFinder::names_a_layer(const std::string& name) const {
  if (name.find_first_of("./0123456789") != std::string::npos || name.find("proj") != std::string::npos)
    return true;
  const std::string layer = name.substr(0, name.rfind("_input"));
  return std::ranges::any_of(weights_.paths_by_name(), [&](const auto& entry) {
    return ("." + layer_of(entry.first) + ".").find("." + layer + ".") != std::string::npos &&
           entry.first != name;
  });
}

WeightOrder InputFinder::order_of(const MatrixInfo& weight) {
  const std::optional<std::string> name = name_for(weight);
  const int64_t width = name ? input_named(inputs_, *name).columns : -1;
  if ((width == weight.columns) == (width == weight.rows)) return WeightOrder::automatic;
  return width == weight.columns ? WeightOrder::nk : WeightOrder::kn;
}

void InputFinder::list_widths() {
  names_by_width_.clear();
  for (const auto& [name, shard] : inputs_.paths_by_name()) {
    const Tensor& tensor = inputs_.at(name);
    if (is_of_one_expert(name)) {
      has_experts_ = true;
    } else if (tensor.wide_type() && tensor.rows() > 0 && !names_a_layer(name)) {
      names_by_width_[tensor.columns()].push_back(name);
    }
  }
  is_listed_ = true;
}

MatrixInfo InputFinder::input_of(const MatrixInfo& weight) {
  if (const std::optional<std::string> name = name_for(weight)) {
    MatrixInfo input = input_named(inputs_, *name);
    if (input.wide && input.columns == weight.columns && input.rows > 0) return input;
    throw InputError(fmt::format(
        "{}: {} cannot be the input of {}, which needs rows of {} values in bf16, fp16 or fp32",
        inputs_.label(), inputs_.at(input.tensor_name).describe(), quoted_text(weight.name), weight.columns));
  }
  if (!is_listed_) list_widths();
  const std::vector<std::string>& fitting = names_by_width_[weight.columns];
  // Where other experts have inputs of their own, this one got no token.
  const bool is_idle = has_experts_ && (weight.slab || is_of_one_expert(weight.name));
  if (fitting.size() == 1 && !is_idle) return input_named(inputs_, fitting.front());
  throw InputError(
      fmt::format("{}: no activations for {}: there is no tensor {}{}", inputs_.label(),
                  quoted_text(weight.name), quoted_text(usual_input_name(weight)),
                  is_idle ? ""
                          : fmt::format(", and {} that are named after no layer have rows of {} values",
                                        fitting.size(), weight.columns)));
}

}  // namespace fp8bench
