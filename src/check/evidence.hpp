// What a file's tensors are: the operation, its operands and its result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/claims.hpp"
#include "reference/matrix.hpp"

namespace fp8bench {

// One way to pair the FP8 values with their scales.
struct Reading {
  ScaledMatrix x;  // of quantize and dequantize, `quantized`
  ScaledMatrix w;
};

// The matrices are views of the file, and their shapes agree.
struct Evidence {
  Op op = Op::gemm;  // a file with both `input` and `out` is a dequantization whose quantization is shown too
  std::vector<int64_t> shape;  // of x
  std::vector<Reading>
      readings;  // at least one, the likeliest first; more where the scales' shape is ambiguous
  std::optional<Matrix> bias;
  std::optional<Matrix> input;
  std::optional<Matrix> out;
  std::vector<std::string> unused;  // the names of the other tensors
};

// Throws InputError where a tensor is missing, is of the wrong type or shape, or contradicts the claims.
Evidence read_evidence(const SafetensorsFile& file, const Claims& claims);

}  // namespace fp8bench
