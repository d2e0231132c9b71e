#include "numerics/backend/operands.hpp"

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/quantize_judge.hpp"

namespace fp8bench {
namespace {

// Writes the scales that the recipe gives, and returns the magnitudes that they came from.
OwnedMatrix write_scales(Backend& backend, const Quantizer& quantizer, const Matrix& input,
                         const ScaledMatrix& result) {
  OwnedMatrix amax = find_amax(backend, input, result.scaling);
  backend.run({ScaleJob{quantizer, amax.view, result.scales}});
  return amax;
}

void write_quantized(Backend& backend, const QuantizeProblem& problem, const Matrix& input,
                     const ScaledMatrix& result, bool poison) {
  const Quantizer quantizer = quantizer_of(problem);
  const OwnedMatrix amax =
      problem.static_scale ? OwnedMatrix{} : write_scales(backend, quantizer, input, result);
  backend.run({QuantizeJob{quantizer, input, {amax.view, result.scaling}, result, poison}});
  if (poison && !problem.static_scale) backend.run({ScaleJob{quantizer, amax.view, result.scales, true}});
}

}  // namespace

OwnedMatrix allocate_matrix(Backend& backend, Element type, int64_t rows, int64_t columns) {
  const Memory memory = backend.allocate(rows * columns * bytes_of(type));
  return {memory, dense_matrix(memory.get(), type, rows, columns)};
}

OwnedMatrix find_amax(Backend& backend, const Matrix& input, const Scaling& scaling, AmaxKind kind) {
  const Extent shape = scaling.grid(input.extent());
  OwnedMatrix amax = allocate_matrix(backend, Element::fp32, shape.rows, shape.columns);
  backend.run({AmaxJob{input, scaling, static_cast<std::uint32_t*>(amax.memory.get()), shape.columns, kind}});
  return amax;
}

OwnedMatrix pick(Backend& backend, const Matrix& from, const Lattice& rows, const Lattice& columns,
                 const Scaling& scaling) {
  OwnedMatrix picked = allocate_matrix(backend, from.type, rows.count, columns.count);
  backend.run({CopyJob{from, scaling, rows, columns, picked.view}});
  if (&backend == &host_backend()) return picked;
  OwnedMatrix on_host = allocate_matrix(host_backend(), from.type, rows.count, columns.count);
  backend.copy(on_host.memory.get(), picked.memory.get(), picked.view.size() * bytes_of(from.type));
  return on_host;
}

Quantizer quantizer_of(const QuantizeProblem& problem) {
  return {problem.recipe,           problem.scale_format, problem.fp8.scaling,   problem.static_scale,
          element_of(problem.wide), problem.fp8.type,     problem.fp8.scale_type};
}

DataSource data_source(const Case& spec, Input input, const QuantizeProblem& problem) {
  return {input == Input::bias ? Data::normal : spec.data, spec.seed, input, problem};
}

void generate(Backend& backend, const DataSource& source, const Matrix& to) {
  backend.run({GenerateJob{Generator(source, to.type), to, source.gain}});
}

void convert(Backend& backend, const Matrix& from, const Matrix& to) {
  backend.run({CopyJob{from, kPerElement, Lattice::over(to.rows), Lattice::over(to.columns), to}});
}

void quantize(Backend& backend, const QuantizeProblem& problem, const QuantizeBuffers& buffers) {
  quantize(backend, problem, view_of(problem.wide_operand(), buffers.wide),
           scaled_view_of(problem.fp8, buffers.fp8, buffers.scales));
}

void quantize(Backend& backend, const QuantizeProblem& problem, const Matrix& input,
              const ScaledMatrix& result) {
  write_quantized(backend, problem, input, result, false);
}

void fold(Backend& backend, const ScaledMatrix& from, const ScaledMatrix& to) {
  const OwnedMatrix tops = allocate_matrix(backend, Element::fp32, from.values.rows, 1);
  backend.run({RowTopJob{from, static_cast<std::uint32_t*>(tops.memory.get())}});
  convert(backend, tops.view, to.scales);
  backend.run({FoldJob{from, to}});
}

void poison_quantized(Backend& backend, const QuantizeProblem& problem, const QuantizeBuffers& buffers) {
  poison_quantized(backend, problem, view_of(problem.wide_operand(), buffers.wide),
                   scaled_view_of(problem.fp8, buffers.fp8, buffers.scales));
}

void poison_quantized(Backend& backend, const QuantizeProblem& problem, const Matrix& input,
                      const ScaledMatrix& result) {
  write_quantized(backend, problem, input, result, true);
}

void dequantize(Backend& backend, const ScaledMatrix& from, const Matrix& to) {
  backend.run({DequantizeJob{from, to}});
}

void calibrate(Backend& backend, const QuantizeProblem& problem, const Matrix& values, const Matrix& scale) {
  write_scales(backend, quantizer_of(problem), values, {values, scale});
}

void quantize_operand(Backend& backend, const Case& spec, const QuantizeProblem& problem,
                      const QuantizeBuffers& buffers) {
  const ScaledMatrix result = scaled_view_of(problem.fp8, buffers.fp8, buffers.scales);
  if (problem.static_scale && spec.scale_source == ScaleSource::given) {
    const OwnedMatrix given = allocate_matrix(host_backend(), result.scales.type, 1, 1);
    given.view.set(0, 0, spec.scale);
    backend.copy(buffers.scales, given.memory.get(), bytes_of(result.scales.type));
  } else if (problem.static_scale) {
    calibrate(backend, problem, view_of(problem.wide_operand(), buffers.wide), result.scales);
  }
  quantize(backend, problem, buffers);
}

}  // namespace fp8bench
