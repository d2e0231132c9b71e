#include "numerics/sample/host_operand.hpp"

#include "numerics/backend/jobs.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

Matrix kept_in(HostOperand& operand, const OwnedMatrix& matrix) {
  operand.memory.push_back(matrix.memory);
  return matrix.view;
}

// Rows that are taken out of their blocks each need a copy of the block's scales.
Scaling scaling_of_rows(const Scaling& whole) {
  return {whole.varies_by_row() ? 1 : whole.rows, whole.columns};
}

// The part of a grid of scales, or of magnitudes, that the sample needs, in `type`.
OwnedMatrix grid_for_rows(const ScaleGrid& whole, const RowSample& sample, Element type) {
  return gather_rows(whole.grid, whole.scaling.varies_by_row() ? sample : RowSample{1}, type,
                     whole.scaling.row_shift());
}

void generate_rows(HostOperand& rows, const Case& spec, Input input) {
  Backend& host = host_backend();
  const QuantizeProblem& problem = rows.problem;
  const Operand& fp8 = problem.fp8;
  const OwnedMatrix wide = allocate_matrix(host, element_of(problem.wide), fp8.rows, fp8.columns);
  const Memory values = host.allocate(fp8.size());
  const Memory scales = host.allocate(fp8.scales().size() * bytes_of(fp8.scale_type));
  generate(host, data_source(spec, input, problem), wide.view);
  quantize_operand(host, spec, problem,
                   {wide.memory.get(), static_cast<std::uint8_t*>(values.get()), scales.get()});
  rows.memory = {wide.memory, values, scales};
  rows.wide = wide.view;
  rows.quantized = scaled_view_of(fp8, values.get(), scales.get());
}

void quantize_rows(HostOperand& rows, const Case& spec, const Matrix& whole, const RowSample& sample) {
  Backend& host = host_backend();
  const QuantizeProblem& problem = rows.problem;
  const Quantizer quantizer = quantizer_of(problem);
  const Matrix wide = kept_in(rows, gather_rows(whole, sample, quantizer.wide));
  const Scaling& scaling = problem.fp8.scaling;
  const bool rows_share_scales = scaling.rows != 1;
  OwnedMatrix amax = find_amax(host, rows_share_scales ? whole : wide, scaling);
  // The largest of the rounded values is the largest value, rounded.
  if (rows_share_scales) amax = grid_for_rows({amax.view, scaling}, sample, quantizer.wide);
  ScaledMatrix& result = rows.quantized;
  result = {kept_in(rows, allocate_matrix(host, quantizer.fp8, wide.rows, wide.columns)),
            kept_in(rows, allocate_matrix(host, quantizer.scale_type, amax.view.rows, amax.view.columns)),
            scaling_of_rows(scaling)};
  if (problem.static_scale && spec.scale_source == ScaleSource::given) {
    result.scales.set(0, 0, spec.scale);
  } else {
    host.run({ScaleJob{quantizer, amax.view, result.scales}});
  }
  host.run({QuantizeJob{quantizer, wide, {amax.view, result.scaling}, result}});
  rows.wide = wide;
}

}  // namespace

HostOperand host_operand(const Case& spec, Input input, const QuantizeProblem& whole,
                         const std::optional<ScaledMatrix>& real, const RowSample& sample) {
  HostOperand rows{.problem = whole};
  QuantizeProblem& problem = rows.problem;
  problem.fp8 = operand_of(whole.fp8.type, sample.count, spec.k, whole.fp8.scaling);
  problem.fp8.scale_type = whole.fp8.scale_type;
  problem.wide_stride = spec.k;
  if (!real) {
    generate_rows(rows, spec, input);
  } else if (real->scales.data == nullptr) {
    quantize_rows(rows, spec, real->values, sample);
  } else {
    rows.quantized = {kept_in(rows, gather_rows(real->values, sample, real->values.type)),
                      kept_in(rows, grid_for_rows({real->scales, real->scaling}, sample, real->scales.type)),
                      scaling_of_rows(real->scaling)};
  }
  return rows;
}

OwnedMatrix gather_rows(const Matrix& from, const RowSample& sample, Element type, int shift) {
  OwnedMatrix rows = allocate_matrix(host_backend(), type, sample.count, from.columns);
  for (int64_t index = 0; index < sample.count && from.columns > 0; ++index) {
    const Matrix row = rows_of(from, sample.row(index) >> shift, 1);
    if (type == from.type && from.column_stride == 1) {
      const int64_t bytes = from.columns * bytes_of(type);
      std::memcpy(static_cast<char*>(rows.memory.get()) + index * bytes, row.data, bytes);
    } else {
      convert(host_backend(), row, rows_of(rows.view, index, 1));
    }
  }
  return rows;
}

}  // namespace fp8bench
