// The known faults of whole layers, each as the inputs for which a right layer would give the faulty result.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "numerics/judge/claim.hpp"
#include "numerics/layer/forward.hpp"

namespace fp8bench {

struct LayerFault {
  std::string cause;
  std::string sentence;
  LayerStage stage;  // the first that it changes
  // The memory that it returns must outlive the inputs.
  std::function<std::shared_ptr<const void>(LayerInputs&)> apply;
};

// Those that this layer can have, and the other functions that the claim leaves open.
std::vector<LayerFault> layer_faults(Backend& backend, const LayerInputs& inputs, const Claim& claim);

}  // namespace fp8bench
