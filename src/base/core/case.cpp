#include "base/core/case.hpp"

namespace fp8bench {
namespace {

// With dense scales.
QuantizeProblem operand_problem(const Case& spec, int64_t rows, Fp8Format format, Granularity granularity) {
  Operand fp8 = operand_of(element_of(format), rows, spec.k, scaling_of(granularity, spec.group_size),
                           spec.row_padding);
  if (is_mx(granularity)) fp8.scale_type = Element::e8m0;
  if (granularity == Granularity::mx && spec.scale_layout == ScaleLayout::tiled) fp8 = with_tiled_scales(fp8);
  fp8.aligned = spec.base_offset % 16 == 0;
  return {.fp8 = fp8,
          .wide_stride = fp8.strides.row,
          .wide = spec.dtype,
          .scale_format = is_mx(granularity) ? ScaleFormat::ue8m0 : spec.scale_format,
          .recipe = spec.recipe,
          .static_scale = spec.scale_source != ScaleSource::dynamic && fp8.scaling.is_tensor()};
}

}  // namespace

Scaling scaling_of(Granularity granularity, int group_size) {
  switch (granularity) {
    case Granularity::tensor: return kPerTensor;
    case Granularity::row: return kPerRow;
    case Granularity::column: return kPerColumn;
    case Granularity::group: return {1, group_size};
    case Granularity::block: return kPerBlock;
    case Granularity::mx: return kPerMxGroup;
    case Granularity::mx_block: return kPerMxBlock;
  }
  return {};
}

Granularity granularity_of(const Scaling& scaling, Element scale_type) {
  if (scaling == kPerMxBlock) return Granularity::mx_block;
  if ((scaling == kPerMxGroup && scale_type == Element::e8m0) || scaling == Scaling{kMxGroup, 1})
    return Granularity::mx;
  if (!scaling.varies_by_column()) return scaling.varies_by_row() ? Granularity::row : Granularity::tensor;
  if (!scaling.varies_by_row()) return Granularity::column;
  return scaling.is_group() || scaling.columns == 1 ? Granularity::group : Granularity::block;
}

QuantizeProblem x_problem(const Case& spec) {
  // Beside blocks of w, x has groups.
  const Granularity granularity =
      spec.granularity == Granularity::block ? Granularity::group : spec.granularity;
  QuantizeProblem problem = operand_problem(spec, spec.m, spec.format, granularity);
  problem.fp8 = as_factor(problem.fp8);
  return problem;
}

QuantizeProblem w_problem(const Case& spec) {
  QuantizeProblem problem = operand_problem(spec, spec.n, spec.weight_format, spec.weight_granularity);
  problem.fp8 = as_factor(problem.fp8);
  return problem;
}

Product product_of(const Case& spec, const Operand& x, const Operand& w) {
  Product product = product_of(x, w, spec.dtype, spec.row_padding);
  // With block scales only plug-ins sum `fast`. Precise sums meet that claim too.
  product.accumulate = product.block_scaled() && !product.is_mx() ? Accumulate::precise : spec.accumulate;
  product.bias = spec.bias;
  product.batch_invariant = spec.batch_invariant;
  product.adds = spec.add;
  if (spec.out_format) product.out.type = element_of(*spec.out_format);
  return product;
}

Product product_of(const Case& spec) { return product_of(spec, x_problem(spec).fp8, w_problem(spec).fp8); }

QuantizeProblem tensor_problem(const Case& spec) {
  QuantizeProblem problem = operand_problem(spec, spec.m, spec.format, spec.granularity);
  if (spec.recipe == Recipe::tensorrt_llm) problem.fp8.scale_type = element_of(spec.dtype);
  if (spec.scales_as_factor || (spec.transpose != Transpose::none && spec.granularity == Granularity::group))
    problem.fp8 = as_factor(problem.fp8);
  problem.records_amax = spec.record_amax;
  return problem;
}

}  // namespace fp8bench
