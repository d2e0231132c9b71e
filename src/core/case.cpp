#include "core/case.hpp"

namespace fp8bench {
namespace {

// What x and w have in common, with dense scales.
QuantizeProblem operand_problem(const Case& spec, int64_t rows, Fp8Format format, Granularity granularity) {
  return {
      .rows = rows,
      .columns = spec.k,
      .wide = spec.dtype,
      .format = format,
      .granularity = granularity,
      .group_size = spec.group_size,
      .scale_format = spec.scale_format,
      .recipe = spec.recipe,
      .static_scale = spec.scale_source != ScaleSource::dynamic && granularity == Granularity::tensor,
      .scale_type = spec.recipe == Recipe::tensorrt_llm && !spec.multiplies() ? spec.dtype : WideType::fp32,
      .scale_strides = {scale_shape(granularity, rows, spec.k, spec.group_size).columns, 1},
      .wide_stride = spec.k + spec.row_padding,
      .fp8_stride = spec.k + spec.row_padding,
      .aligned = spec.base_offset % 16 == 0,
  };
}

double elements(int64_t rows, int64_t columns) {
  return static_cast<double>(rows) * static_cast<double>(columns);
}

double scale_bytes(const QuantizeProblem& problem) {
  const ScaleShape shape =
      scale_shape(problem.granularity, problem.rows, problem.columns, problem.group_size);
  return elements(shape.rows, shape.columns) * bytes_of(problem.scale_type);
}

}  // namespace

GemmProblem gemm_problem(const Case& spec) {
  return {
      .m = spec.m,
      .n = spec.n,
      .k = spec.k,
      .x_format = spec.format,
      .w_format = spec.weight_format,
      .out_type = spec.dtype,
      .x_granularity = spec.granularity == Granularity::block ? Granularity::group : spec.granularity,
      .w_granularity = spec.weight_granularity,
      .accumulate = spec.accumulate,
      .bias = spec.bias,
      .batch_invariant = spec.batch_invariant,
      .x_stride = spec.k + spec.row_padding,
      .w_stride = spec.k + spec.row_padding,
      .out_stride = spec.n + spec.row_padding,
      .aligned = spec.base_offset % 16 == 0,
  };
}

QuantizeProblem x_problem(const Case& spec) {
  if (!spec.multiplies()) return operand_problem(spec, spec.m, spec.format, spec.granularity);
  const GemmProblem gemm = gemm_problem(spec);
  QuantizeProblem problem = operand_problem(spec, spec.m, spec.format, gemm.x_granularity);
  problem.scale_strides = gemm.x_scale_strides();
  return problem;
}

QuantizeProblem w_problem(const Case& spec) {
  QuantizeProblem problem = operand_problem(spec, spec.n, spec.weight_format, spec.weight_granularity);
  problem.scale_strides = gemm_problem(spec).w_scale_strides();
  // In a linear layer, a static scale is the input's alone.
  if (spec.op == Op::linear) problem.static_scale = false;
  return problem;
}

double flop_count(const Case& spec) { return 2 * elements(spec.m, spec.n) * static_cast<double>(spec.k); }

double byte_count(const Case& spec) {
  const double wide = bytes_of(spec.dtype);
  const double x = elements(spec.m, spec.k);
  if (!spec.multiplies()) return x * (wide + 1) + scale_bytes(x_problem(spec));
  const double x_bytes = spec.op == Op::linear ? x * wide : x + scale_bytes(x_problem(spec));
  const double bias_bytes = spec.bias ? elements(spec.n, 2) : 0;
  return x_bytes + elements(spec.n, spec.k) + scale_bytes(w_problem(spec)) + bias_bytes +
         elements(spec.m, spec.n) * wide;
}

}  // namespace fp8bench
