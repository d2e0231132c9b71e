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
      .scale_strides = {scale_shape(granularity, rows, spec.k, spec.group_size).columns, 1},
      .wide_stride = spec.k + spec.row_padding,
      .fp8_stride = spec.k + spec.row_padding,
      .aligned = spec.base_offset % 16 == 0,
  };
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
  const GemmProblem gemm = gemm_problem(spec);
  QuantizeProblem problem = operand_problem(spec, spec.m, spec.format, gemm.x_granularity);
  problem.scale_strides = gemm.x_scale_strides();
  return problem;
}

QuantizeProblem w_problem(const Case& spec) {
  QuantizeProblem problem = operand_problem(spec, spec.n, spec.weight_format, spec.weight_granularity);
  problem.scale_strides = gemm_problem(spec).w_scale_strides();
  return problem;
}

QuantizeProblem tensor_problem(const Case& spec) {
  QuantizeProblem problem = operand_problem(spec, spec.m, spec.format, spec.granularity);
  if (spec.recipe == Recipe::tensorrt_llm) problem.scale_type = spec.dtype;
  return problem;
}

}  // namespace fp8bench
