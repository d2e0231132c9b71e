#include "ops/operand.hpp"

#include <algorithm>

#include "reference/operands.hpp"
#include "reference/slices.hpp"
#include "weights/case_data.hpp"

namespace fp8bench {
namespace {

// `from` is dense, lies on the host, and repeats where it has fewer rows.
void copy_real(Backend& backend, const Matrix& from, const Matrix& to) {
  constexpr int64_t kPieceBytes = int64_t{64} << 20;
  if (to.size() == 0) return;
  const int64_t row_bytes = from.columns * bytes_of(from.type);
  const int64_t rows = std::min(from.rows, to.rows);
  for (int64_t first = 0, count = 0; first < rows; first += count) {
    count = std::min(rows - first, ceil_div(kPieceBytes, row_bytes));
    const OwnedMatrix piece = allocate_matrix(backend, from.type, count, from.columns);
    backend.copy(piece.memory.get(), rows_of(from, first, count).data, count * row_bytes);
    for (int64_t row = first; row < to.rows; row += from.rows) {
      const int64_t fitting = std::min(count, to.rows - row);
      convert(backend, rows_of(piece.view, 0, fitting), rows_of(to, row, fitting));
    }
  }
}

void fill_operand(Backend& backend, const Case& spec, const Fp8Operand& operand, Use use,
                  const Tensors& tensors, std::vector<std::string>& notes) {
  CaseData data(spec, /*as_layer=*/operand.source != Source::tensor);
  const bool of_weights = operand.source != Source::activations;
  if (of_weights) notes.insert(notes.end(), data.notes().begin(), data.notes().end());
  if (const std::optional<Matrix> real = of_weights ? data.wide_weights() : data.activations()) {
    copy_real(backend, *real, tensors[operand.wide()]);
  } else {
    generate(backend, operand.generated(spec), tensors[operand.wide()]);
  }
  if (const std::optional<ScaledMatrix> stored = of_weights ? data.stored_weights() : std::nullopt) {
    copy_real(backend, stored->values, tensors[operand.name]);
    copy_real(backend, stored->scales, tensors[operand.scale()]);
  } else if (use != Use::output || operand.problem.static_scale) {
    quantize_operand(backend, of_weights ? spec : data.with_input_scale(), operand.problem,
                     operand.buffers(tensors));
  }
}

}  // namespace

void add_operand(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand, Use use) {
  const ScaledMatrix shape = scaled_matrix(operand.problem, nullptr, nullptr);
  pipeline.tensors.push_back({.name = operand.wide(),
                              .shape = wide_matrix(operand.problem, nullptr),
                              .use = use == Use::input ? Use::original : Use::input,
                              .base_offset = spec.base_offset});
  pipeline.tensors.push_back({operand.name, shape.values, use, "the quantized values", spec.base_offset});
  pipeline.tensors.push_back(
      {.name = operand.scale(),
       .shape = shape.scales,
       .use = operand.problem.static_scale ? Use::input : use,
       .title = "the scales",
       .zero_padded = true,
       .fill = [=](Backend& backend, const Tensors& tensors, std::vector<std::string>& notes) {
         fill_operand(backend, spec, operand, use, tensors, notes);
       }});
}

void add_written(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand, Use use) {
  const ScaledMatrix shape = scaled_matrix(operand.problem, nullptr, nullptr);
  pipeline.tensors.push_back({operand.name, shape.values, use, "the quantized values", spec.base_offset});
  pipeline.tensors.push_back(
      {operand.scale(), shape.scales, operand.problem.static_scale ? Use::input : use, "the scales"});
}

void add_half(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand) {
  const bool has_wide = pipeline.has(operand.wide());
  TensorSpec half{.name = operand.half(),
                  .shape = pipeline.tensor(has_wide ? operand.wide() : operand.name).shape,
                  .base_offset = spec.base_offset};
  half.shape.type = element_of(half_type(spec));
  half.fill = [=](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    has_wide ? convert(backend, tensors[operand.wide()], tensors[operand.half()])
             : generate(backend, operand.generated(spec), tensors[operand.half()]);
  };
  if (!pipeline.has(half.name)) pipeline.tensors.push_back(std::move(half));
}

void add_output(Pipeline& pipeline, const Case& spec, int64_t columns, const Link& link) {
  const Matrix shape{nullptr, element_of(spec.dtype), spec.m, columns, columns + spec.row_padding};
  const std::string title = link.use == Use::output ? "the output" : "the " + link.title + "'s output";
  pipeline.tensors.push_back({link.result, shape, link.use, title, spec.base_offset});
}

}  // namespace fp8bench
