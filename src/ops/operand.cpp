#include "ops/operand.hpp"

#include <algorithm>

#include "formats/weights/case_data.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/model/slices.hpp"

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
    copy_real(backend, stored->scales, operand.scaled(tensors).scales);
  } else if (use != Use::output || operand.problem.static_scale) {
    quantize_operand(backend, of_weights ? spec : data.with_input_scale(), operand.problem,
                     operand.buffers(tensors));
  }
}

void fill_batches(Backend& backend, const Case& spec, const Fp8Operand& operand, const Tensors& tensors) {
  const Operand& fp8 = operand.problem.fp8;
  if (fp8.scale_strides.batch == 0) return fill_part(backend, spec, operand, 0, operand.all_batches(tensors));
  backend.for_each(fp8.batches, [&](int64_t batch) {
    fill_part(backend, spec, operand, batch, operand.batch(tensors, batch));
  });
}

}  // namespace

ExpertOperand Fp8Operand::batch(const Tensors& tensors, int64_t index) const {
  return {scaled(tensors, index),
          tensors.has(wide()) ? std::optional(tensors.batch(wide(), index)) : std::nullopt};
}

ExpertOperand Fp8Operand::all_batches(const Tensors& tensors) const {
  return {{tensors[name], tensors[scale()], problem.fp8.scaling}, tensors.find(wide())};
}

void Fp8Operand::bind(Tensors& tensors, const HostOperand& rows) const {
  if (rows.wide) tensors.bind(wide(), *rows.wide);
  tensors.bind(name, rows.quantized.values);
  tensors.bind(scale(), rows.quantized.scales);
  tensors.bound[scale()].operand.scaling = rows.quantized.scaling;
  tensors.memory.insert(tensors.memory.end(), rows.memory.begin(), rows.memory.end());
}

Fp8Operand batched(Fp8Operand one, int64_t count) {
  one.problem.fp8 = batched(one.problem.fp8, count);
  one.rank = 3;
  return one;
}

void fill_part(Backend& backend, const Case& spec, Fp8Operand operand, int64_t part,
               const ExpertOperand& views) {
  constexpr std::uint64_t kSeedStep = 0x9E3779B97F4A7C15U;
  const auto& [values, scales, scaling] = views.quantized;
  const Matrix& wide = views.wide.value();
  operand.problem.fp8.rows = values.rows;
  DataSource source = operand.generated(spec);
  source.seed += kSeedStep * static_cast<std::uint64_t>(part);
  generate(backend, source, wide);
  if (!operand.problem.static_scale) return quantize(backend, operand.problem, wide, views.quantized);
  quantize_operand(backend, spec, operand.problem,
                   {const_cast<void*>(wide.data), static_cast<std::uint8_t*>(const_cast<void*>(values.data)),
                    const_cast<void*>(scales.data)});
}

void add_operand(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand, Use use) {
  pipeline.tensors.push_back({.name = operand.wide(),
                              .operand = operand.problem.wide_operand(),
                              .use = use == Use::input ? Use::original : Use::input,
                              .base_offset = spec.base_offset,
                              .rank = operand.rank});
  add_written(pipeline, spec, operand, use);
  TensorSpec& scales = pipeline.tensors.back();
  scales.zero_padded = true;
  scales.fill = [=](Backend& backend, const Tensors& tensors, std::vector<std::string>& notes) {
    operand.rank == 3 ? fill_batches(backend, spec, operand, tensors)
                      : fill_operand(backend, spec, operand, use, tensors, notes);
  };
}

void add_written(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand, Use use) {
  const Operand& fp8 = operand.problem.fp8;
  pipeline.tensors.push_back(
      {operand.name, fp8, use, "the quantized values", spec.base_offset, operand.rank});
  pipeline.tensors.push_back({.name = operand.scale(),
                              .operand = fp8.scales(),
                              .use = operand.problem.static_scale ? Use::input : use,
                              .title = "the scales",
                              .rank = operand.rank});
}

void add_half(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand) {
  const bool has_wide = pipeline.has(operand.wide());
  TensorSpec half{.name = operand.half(), .operand = operand.problem.fp8, .base_offset = spec.base_offset};
  half.operand.type = element_of(half_type(spec));
  half.fill = [=](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    has_wide ? convert(backend, tensors[operand.wide()], tensors[operand.half()])
             : generate(backend, operand.generated(spec), tensors[operand.half()]);
  };
  if (!pipeline.has(half.name)) pipeline.tensors.push_back(std::move(half));
}

void add_folded(Pipeline& pipeline, const Fp8Operand& w) {
  const Fp8Operand to = w.as_folded();
  const auto fill = [=](Backend& backend, const Tensors& tensors, auto& /*notes*/) {
    backend.for_each(w.problem.fp8.batches, [&](int64_t batch) {
      fold(backend, w.scaled(tensors, batch), to.scaled(tensors, batch));
    });
  };
  pipeline.tensors.push_back({.name = to.name, .operand = to.problem.fp8, .rank = w.rank});
  pipeline.tensors.push_back(
      {.name = to.scale(), .operand = to.problem.fp8.scales(), .rank = w.rank, .fill = fill});
}

void add_bias(Pipeline& pipeline, const Case& spec, const Fp8Operand& w, const std::string& name,
              const Operand& bias, int rank) {
  DataSource source = data_source(spec, Input::bias, w.problem);
  source.seed += w.salt;
  const auto fill = [=](Backend& backend, const Tensors& tensors, std::vector<std::string>& /*notes*/) {
    generate(backend, source, tensors[name]);
  };
  pipeline.tensors.push_back({.name = name, .operand = bias, .rank = rank, .fill = fill});
}

void add_output(Pipeline& pipeline, const Case& spec, const Operand& result, const Link& link) {
  const std::string title = link.use == Use::output ? "the output" : "the " + link.title + "'s output";
  pipeline.tensors.push_back({link.result, result, link.use, title, spec.base_offset});
}

void add_output(Pipeline& pipeline, const Case& spec, int64_t columns) {
  add_output(pipeline, spec, operand_of(element_of(spec.dtype), spec.m, columns, {}, spec.row_padding), {});
}

}  // namespace fp8bench
