// Some rows of an operand in host memory, wide and quantized.
#pragma once

#include <optional>
#include <vector>

#include "numerics/backend/operands.hpp"
#include "numerics/sample/row_sample.hpp"

namespace fp8bench {

struct HostOperand {
  std::vector<Memory> memory;
  std::optional<Matrix> wide;  // absent where the values came quantized
  ScaledMatrix quantized;
  QuantizeProblem problem;  // of these rows
};

// The rows have `spec.k` columns. Real rows get the scales that they have in the whole matrix, or keep those
// that they came with. Generated rows are alike, so the first ones stand for all.
HostOperand host_operand(const Case& spec, Input input, const QuantizeProblem& whole,
                         const std::optional<ScaledMatrix>& real, const RowSample& sample);

// A dense copy of these rows in `type`. With `shift`, the rows of a grid that 2^shift rows share.
OwnedMatrix gather_rows(const Matrix& from, const RowSample& sample, Element type, int shift = 0);

}  // namespace fp8bench
