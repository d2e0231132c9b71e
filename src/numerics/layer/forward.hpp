// The arithmetic of a whole layer: an optional norm, then for each of a token's experts
// down(swiglu(gate_up(x))), and the weighted sum of those.
#pragma once

#include <optional>

#include "kernels/fused/problem.hpp"
#include "numerics/layer/routes.hpp"
#include "numerics/model/tensor_core.hpp"

namespace fp8bench {

// An expert's 2N x K and K x N weights.
struct ExpertMatrices {
  ScaledMatrix gate_up;
  ScaledMatrix down;
};

struct LayerInputs {
  Matrix x;
  std::optional<Matrix> norm_weight;  // without it there is no norm
  Matrix residual;                    // where the fusion has one
  Fusion fusion;
  Routes routes;
  std::vector<ExpertMatrices> weights;
  std::vector<ExpertMatrices> wide_weights;  // before quantizing; empty where they are not known
  QuantizeProblem activations;               // how both GEMMs' inputs are quantized; its sizes do not count
  std::optional<Matrix> x_scale;             // static scales of those two
  std::optional<Matrix> h_scale;
  Accumulate accumulate = Accumulate::precise;
  TensorCore core;
};

enum class Precision : std::uint8_t {
  unquantized,  // the wide weights, and nothing rounded to less than fp32
  fp8_weights,  // the same with the quantized weights
  fp8,          // what our chain does: FP8 activations, the tensor core's sums, and every rounding
};

// All in fp32.
struct LayerValues {
  OwnedMatrix x;        // for each token, after the norm
  OwnedMatrix sums;     // x + residual, if there is one
  OwnedMatrix h;        // for each row, after the SwiGLU
  OwnedMatrix results;  // for each row, before the router's weight
  OwnedMatrix out;
};

// Stops at `h`, and so needs no down weights.
LayerValues forward_to_hidden(Backend& backend, const LayerInputs& inputs, Precision precision);
LayerValues forward(Backend& backend, const LayerInputs& inputs, Precision precision);

}  // namespace fp8bench
