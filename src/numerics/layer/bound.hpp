// Judges a layer by its output alone.
//
// Two right layers round their activations to FP8 differently, and so differ by a few percent: as much as a
// wrong gain, or an expert with a small weight. But that noise points every way, and those faults point one
// way. So besides its size, the error is measured along each expert's result and along the output itself,
// where the noise averages out.
#pragma once

#include "base/core/verdict.hpp"
#include "numerics/layer/forward.hpp"

namespace fp8bench {

// By how much `values` are larger than `against`, along it: -0.01 where they are 1% smaller.
double gain_over(Backend& backend, const Matrix& values, const Matrix& against);

// Of each row. It is not finite where the row's expected values are zero, or either row is not finite.
std::vector<double> relative_errors(Backend& backend, const Matrix& values, const Matrix& expected);

// `ideal` is the layer with FP8 weights only, and `model` the one in FP8 throughout. The match is `bounded`
// at best.
Verdict judge_by_layer_bound(Backend& backend, const LayerInputs& inputs, const LayerValues& ideal,
                             const Matrix& model, const Matrix& out, bool poisoned);

}  // namespace fp8bench
