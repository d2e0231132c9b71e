#include "check/real_operands.hpp"

#include <algorithm>

#include "check/case_data.hpp"
#include "reference/operands.hpp"

namespace fp8bench {
namespace {

// `from` repeats where it has fewer rows.
std::vector<std::uint8_t> dense_copy(Matrix from, Element type, int64_t rows) {
  const int64_t row_bytes = from.columns * bytes_of(type);
  std::vector<std::uint8_t> bytes(rows * row_bytes);
  for (int64_t row = 0; row < rows; row += from.rows) {
    from.rows = std::min(from.rows, rows - row);
    convert(host_backend(), from,
            dense_matrix(bytes.data() + row * row_bytes, type, from.rows, from.columns));
  }
  return bytes;
}

void copy_stored(const ScaledMatrix& stored, const QuantizeProblem& problem, RealOperand& to) {
  const auto* bytes = static_cast<const std::uint8_t*>(stored.values.data);
  to.fp8.assign(bytes, bytes + stored.values.size());
  to.scales.resize(stored.scales.rows * std::max(problem.scale_strides.row, stored.scales.columns));
  convert(host_backend(), stored.scales, scaled_matrix(problem, nullptr, to.scales.data()).scales);
}

}  // namespace

RealOperands load_real_operands(const Case& spec) {
  CaseData data(spec);
  RealOperands real{.x_static_scale = data.input_scale(), .notes = data.notes()};
  const Element type = element_of(spec.dtype);
  if (const auto activations = data.activations())
    real.x.emplace().wide = dense_copy(*activations, type, spec.m);
  if (const auto weights = data.wide_weights()) {
    std::optional<RealOperand>& operand = spec.multiplies() ? real.w : real.x;
    operand.emplace().wide = dense_copy(*weights, type, weights->rows);
  }
  if (const auto stored = data.stored_weights()) copy_stored(*stored, w_problem(spec), *real.w);
  return real;
}

}  // namespace fp8bench
