// Finds the inputs of a checkpoint's weights in a file of activations.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/tensors/checkpoint.hpp"

namespace fp8bench {

// A tensor, whose leading dimensions count as rows, or one slab of a stack. Throws InputError.
MatrixInfo input_named(Shards& inputs, const std::string& name);

class InputFinder {
 public:
  InputFinder(Shards& inputs, const Shards& weights) : inputs_(inputs), weights_(weights) {}

  // The tensor named after the weight's layer, or else the only one of its width that is named after no
  // layer. Throws InputError.
  MatrixInfo input_of(const MatrixInfo& weight);

  // What the width of its own input says of a weight that is described as [N,K].
  WeightOrder order_of(const MatrixInfo& weight);

 private:
  [[nodiscard]] bool names_a_layer(const std::string& name) const;
  std::optional<std::string> name_for(const MatrixInfo& weight);
  void list_widths();

  Shards& inputs_;
  const Shards& weights_;
  std::map<int64_t, std::vector<std::string>> names_by_width_;  // of those that name no layer
  bool has_experts_ = false;
  bool is_listed_ = false;
};

}  // namespace fp8bench
