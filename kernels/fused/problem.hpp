// A quantizer that computes its own input: an RMSNorm, or a SwiGLU.
#pragma once

#include <limits>

#include "kernels/problems.hpp"

namespace fp8bench {

enum class Producer : std::uint8_t {
  swiglu,   // silu(gate) * up, from rows of 2K
  rmsnorm,  // z / sqrt(mean(z^2) + epsilon) * weight, where z = x + residual
};

// Where values are rounded to the wide type on their way to FP8.
enum class Rounding : std::uint8_t {
  none,
  result,
  each,  // the result, and also silu(gate); or z, and z / sqrt(...)
};

enum class GateLayout : std::uint8_t { gate_first, up_first, interleaved };

enum class Activation : std::uint8_t {
  silu,       // gate * sigmoid(gate) * up
  gpt_oss,    // gate * sigmoid(1.702 gate) * (up + 1)
  gelu,       // gate * Phi(gate) * up, where Phi is the normal distribution's cumulative function
  gelu_tanh,  // the same with the usual approximation of Phi by tanh
  relu2,      // max(gate, 0)^2; there is no up, so the input has rows of K
};

enum class Norm : std::uint8_t { rms, gemma };  // Gemma's multiplies by 1 + weight

// What a router's weight multiplies: the expert's result, or its input.
enum class RouterWeight : std::uint8_t { output, input };

inline constexpr float kNoLimit = std::numeric_limits<float>::infinity();

struct Fusion {
  Rounding rounding = Rounding::none;
  GateLayout gate_layout = GateLayout::gate_first;
  Activation activation = Activation::silu;
  Norm norm = Norm::rms;
  float swiglu_limit = kNoLimit;  // first of all, gate <= limit and |up| <= limit
  bool residual = false;
  RouterWeight router_weight = RouterWeight::output;
  float epsilon = 1e-6F;

  // How many values of the activation's input give one of its results.
  [[nodiscard]] constexpr int activation_inputs() const { return activation == Activation::relu2 ? 1 : 2; }

  friend constexpr bool operator==(const Fusion&, const Fusion&) = default;
};

struct FusedProblem {
  Producer producer = Producer::swiglu;
  Fusion fusion;
  // Of the result, by tensor, row or group. Its `wide_stride` is that of the input and both residuals.
  QuantizeProblem result;
  // The next kernel may start before the previous has ended, so neither of them may write its weights.
  bool bridges = false;

  [[nodiscard]] constexpr int64_t input_columns() const {
    return (producer == Producer::swiglu ? fusion.activation_inputs() : 1) * result.fp8.columns;
  }
};

// No two overlap. `weight` has the wide type and starts at a multiple of 16 bytes. Like a GEMM's weights, it
// is read before the previous kernel has ended.
struct FusedBuffers {
  QuantizeBuffers result;  // whose `wide` is the input
  const void* weight = nullptr;
  const void* residual = nullptr;
  void* residual_out = nullptr;  // receives z, rounded
  // The rest are for a SwiGLU between experts' GEMMs, with fp32 scales. Rows from `*row_count` on are left
  // alone.
  const std::int32_t* row_count = nullptr;
  const float* row_weights = nullptr;
  // Each scale times its row's weight. They lie by columns, as the scales must, and a tensor's repeat for
  // each row. Where the weights go on the input, they multiply gate and up instead.
  float* weighted_scales = nullptr;
};

}  // namespace fp8bench
