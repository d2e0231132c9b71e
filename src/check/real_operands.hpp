// The values that a case takes from a checkpoint and from recorded activations.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/case.hpp"

namespace fp8bench {

// Matrices are dense and row-major, whatever the case's row_padding.
struct RealOperand {
  // In the case's dtype. Of an FP8 checkpoint, the dequantized values.
  std::vector<std::uint8_t> wide;
  // An FP8 checkpoint's own bytes and scales, to be used in place of quantizing `wide`. They are empty unless
  // the case is a GEMM in the stored format and granularity. The scales lie at w_problem()'s scale_strides.
  std::vector<std::uint8_t> fp8;
  std::vector<float> scales;
};

struct RealOperands {
  std::optional<RealOperand> x;  // M x K: activations, repeated to fill M; for a quantizer, the weights
  std::optional<RealOperand> w;  // N x K
  // The checkpoint's input_scale. Where set, it is x's static scale, in place of calibrating one.
  std::optional<float> x_static_scale;
  std::vector<std::string> notes;  // for the case's rows
};

// An absent operand is generated as usual. Throws InputError where the files no longer fit the case.
RealOperands load_real_operands(const Case& spec);

}  // namespace fp8bench
