// Decides which way round a checkpoint stores a weight, or each expert of a stack.
#pragma once

#include <optional>

#include "base/core/case.hpp"
#include "formats/tensors/checkpoint_config.hpp"
#include "formats/tensors/shards.hpp"

namespace fp8bench {

// What the checkpoint shows: a partner projection, a bias, the `scales` if there are any, the hidden size, or
// a name that only one framework's layers have. Throws InputError for a tensor that cannot be read.
std::optional<WeightOrder> shown_orientation(const Tensor& weight, const Tensor* scales, Shards& shards,
                                             const CheckpointConfig& config);

// What the last part of a matrix's name suggests: PyTorch's `weight`, or Flax's `kernel`.
std::optional<WeightOrder> usual_orientation(const Tensor& weight);

}  // namespace fp8bench
