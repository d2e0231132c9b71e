// Looks for a known fault in a whole layer's result.
//
// A small fault hides in the noise of FP8 activations, but it moves the result in one known direction. So
// each fault is replayed on some tokens, and the result is projected on the line from the right layer, at 0,
// to the faulty one, at 1. Along one line nearly all of the noise averages out.
#pragma once

#include <optional>
#include <string>

#include "numerics/judge/claim.hpp"
#include "numerics/layer/forward.hpp"

namespace fp8bench {

struct FoundFault {
  std::string cause;
  std::string reason;
  Fusion fusion;  // that the faulty layer has
};

// `ideal` and `model` are as in bound.hpp. Less evidence is needed to name the fault of a result that
// `is_wrong` already than to fail one.
std::optional<FoundFault> find_layer_fault(Backend& backend, const LayerInputs& inputs, const Claim& claim,
                                           const Matrix& ideal, const Matrix& model, const Matrix& out,
                                           bool is_wrong);

}  // namespace fp8bench
