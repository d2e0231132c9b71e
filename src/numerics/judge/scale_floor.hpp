// Engines keep a scale from reaching zero, each with a floor of its own. Any floor is right that is no higher
// than the highest of theirs.
#pragma once

#include "numerics/backend/backend.hpp"
#include "numerics/model/recipes.hpp"

namespace fp8bench {

// vLLM's and TensorRT-LLM's.
constexpr float highest_floor(const Quantizer& quantizer) { return 1 / (512 * quantizer.limit()); }

// The quantizer with the least of these scales as its floor, or with none if that is too high to be one.
Quantizer with_floor_of(Backend& backend, const Matrix& scales, Quantizer quantizer);

}  // namespace fp8bench
