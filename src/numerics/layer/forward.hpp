// The arithmetic of a whole layer: an optional norm, then for each of a token's experts
// down(swiglu(gate_up(x))), and the weighted sum of those.
#pragma once

#include <optional>

#include "kernels/fused/problem.hpp"
#include "numerics/layer/routes.hpp"
#include "numerics/model/tensor_core.hpp"

namespace fp8bench {

// An expert's 2N x K (without a gate, N x K) and K x N weights, and any biases.
struct ExpertMatrices {
  ScaledMatrix gate_up;
  ScaledMatrix down;
  Matrix gate_up_bias;
  Matrix down_bias;
};

// Departures from the right layer that its other inputs cannot express. They are for `fp8_weights`.
struct LayerFlaws {
  float noise_stretch = 0;         // above 0, both GEMMs' inputs get the noise of FP8, as CoarsenJob
  bool x_has_first_scale = false;  // every group of a row is multiplied by the first group's scale
  bool h_has_first_scale = false;
  bool weighs_both = false;  // the router's weight goes on the input and on the output
  bool down_bias_unweighted = false;
};

struct LayerInputs {
  Matrix x;
  std::optional<Matrix> norm_weight;  // without it there is no norm
  Matrix residual;                    // where the fusion has one
  Fusion fusion;
  Picks picks;
  std::vector<ExpertMatrices> weights;
  std::vector<ExpertMatrices> wide_weights;  // before quantizing; empty where they are not known
  QuantizeProblem activations;               // how both GEMMs' inputs are quantized; its sizes do not count
  std::optional<Matrix> x_scale;             // static scales of those two
  std::optional<Matrix> h_scale;
  Accumulate accumulate = Accumulate::precise;
  TensorCore core;
  LayerFlaws flaws;

  [[nodiscard]] Routes routes() const { return sort_picks(picks, static_cast<int>(weights.size())); }
};

enum class Precision : std::uint8_t {
  unquantized,  // the wide weights, and nothing rounded to less than fp32
  fp8_weights,  // the same with the quantized weights
  fp8,          // what our chain does: FP8 activations, the tensor core's sums, and every rounding
};

// All in fp32, or in the wide type where that rounds them.
struct LayerValues {
  OwnedMatrix x;        // for each token, after the norm
  OwnedMatrix sums;     // x + residual, if there is one
  OwnedMatrix gate_up;  // for each row; only forward_from() keeps it
  OwnedMatrix h;        // for each row, after the activation
  OwnedMatrix results;  // for each row, before the router's weight
  OwnedMatrix out;
};

// Stops at `h`, and so needs no down weights.
LayerValues forward_to_hidden(Backend& backend, const LayerInputs& inputs, Precision precision);
LayerValues forward(Backend& backend, const LayerInputs& inputs, Precision precision);

enum class LayerStage : std::uint8_t { start, activation, down };

// With FP8 weights only. What comes before `stage` is taken from `earlier`.
LayerValues forward_from(Backend& backend, const LayerInputs& inputs, LayerStage stage,
                         LayerValues earlier = {});

}  // namespace fp8bench
