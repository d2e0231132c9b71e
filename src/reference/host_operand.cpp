#include "reference/host_operand.hpp"

#include "reference/jobs.hpp"
#include "reference/slices.hpp"

namespace fp8bench {
namespace {

Matrix kept_in(HostOperand& operand, const OwnedMatrix& matrix) {
  operand.memory.push_back(matrix.memory);
  return matrix.view;
}

// Rows that are taken out of their blocks each need a copy of the block's scales.
Granularity granularity_of_rows(Granularity whole) {
  return whole == Granularity::block ? Granularity::group : whole;
}

// The part of a grid of scales, or of magnitudes, that the sample needs, in `type`.
OwnedMatrix grid_for_rows(const ScaledMatrix& whole, const RowSample& sample, Element type) {
  const int shift = whole.sharing().row_shift;
  return gather_rows(whole.scales, shift == ScaleSharing::kAll ? RowSample{1} : sample, type, shift);
}

void generate_rows(HostOperand& rows, const Case& spec, Operand operand) {
  Backend& host = host_backend();
  const QuantizeProblem& problem = rows.problem;
  const ScaleShape grid = scale_shape(problem.granularity, problem.rows, problem.columns, problem.group_size);
  const OwnedMatrix wide = allocate_matrix(host, element_of(problem.wide), problem.rows, problem.columns);
  const Memory fp8 = host.allocate(wide.view.size());
  const Memory scales = host.allocate(grid.rows * grid.columns * bytes_of(problem.scale_type));
  generate(host, data_source(spec, operand, problem), wide.view);
  quantize_operand(host, spec, problem,
                   {wide.memory.get(), static_cast<std::uint8_t*>(fp8.get()), scales.get()});
  rows.memory = {wide.memory, fp8, scales};
  rows.wide = wide.view;
  rows.quantized = scaled_matrix(problem, fp8.get(), scales.get());
}

void quantize_rows(HostOperand& rows, const Case& spec, const Matrix& whole, const RowSample& sample) {
  Backend& host = host_backend();
  const QuantizeProblem& problem = rows.problem;
  const Quantizer quantizer = quantizer_of(problem);
  const Matrix wide = kept_in(rows, gather_rows(whole, sample, quantizer.wide));
  ScaledMatrix layout{{}, {}, problem.granularity, problem.group_size};
  const bool rows_share_scales = layout.sharing().row_shift != 0;
  OwnedMatrix amax = find_amax(host, rows_share_scales ? whole : wide, layout);
  if (rows_share_scales) {
    layout.scales = amax.view;
    // The largest of the rounded values is the largest value, rounded.
    amax = grid_for_rows(layout, sample, quantizer.wide);
  }
  ScaledMatrix& result = rows.quantized;
  result = {kept_in(rows, allocate_matrix(host, quantizer.fp8, wide.rows, wide.columns)),
            kept_in(rows, allocate_matrix(host, quantizer.scale_type, amax.view.rows, amax.view.columns)),
            granularity_of_rows(problem.granularity), problem.group_size};
  if (problem.static_scale && spec.scale_source == ScaleSource::given) {
    result.scales.set(0, 0, spec.scale);
  } else {
    host.run({ScaleJob{quantizer, amax.view, result.scales}});
  }
  host.run({QuantizeJob{quantizer, wide, {amax.view, result.sharing()}, ScaledValues(result)}});
  rows.wide = wide;
}

}  // namespace

HostOperand host_operand(const Case& spec, Operand operand, const QuantizeProblem& whole,
                         const std::optional<ScaledMatrix>& real, const RowSample& sample) {
  HostOperand rows{.problem = whole};
  QuantizeProblem& problem = rows.problem;
  problem.rows = sample.count;
  problem.wide_stride = problem.fp8_stride = problem.columns = spec.k;
  problem.scale_strides = {scale_shape(problem.granularity, problem.rows, spec.k, problem.group_size).columns,
                           1};
  if (!real) {
    generate_rows(rows, spec, operand);
  } else if (real->scales.data == nullptr) {
    quantize_rows(rows, spec, real->values, sample);
  } else {
    rows.quantized = {kept_in(rows, gather_rows(real->values, sample, real->values.type)),
                      kept_in(rows, grid_for_rows(*real, sample, real->scales.type)),
                      granularity_of_rows(real->granularity), real->group_size};
  }
  return rows;
}

OwnedMatrix gather_rows(const Matrix& from, const RowSample& sample, Element type, int shift) {
  OwnedMatrix rows = allocate_matrix(host_backend(), type, sample.count, from.columns);
  for (int64_t index = 0; index < sample.count && from.columns > 0; ++index)
    convert(host_backend(), rows_of(from, sample.row(index) >> shift, 1), rows_of(rows.view, index, 1));
  return rows;
}

}  // namespace fp8bench
