#include "kernels/refusals.hpp"

#include <algorithm>
#include <initializer_list>

#include "kernels/gemm/realign.hpp"

namespace fp8bench {
namespace {

constexpr int kFirstFp8Sm = 89;

// Kernels see the batches of an operand as one matrix, whose rows lie one after the other.
std::string_view layout_refusal(std::initializer_list<Operand> operands) {
  for (const Operand& operand : operands) {
    const auto [rows, columns] = operand.extent();
    if (std::min(rows, columns) < 0 || std::max(rows, columns) > INT32_MAX) {
      return "each size must be from 0 to 2147483647";
    }
    if (operand.strides.column != 1) return "the elements of a row must lie side by side";
    if (operand.strides.row < columns) return "a stride is shorter than its row";
    if (operand.batches > 1 && operand.strides.batch != rows * operand.strides.row)
      return "each batch must begin where the one before it ends";
  }
  return {};
}

bool applies_after_the_sum(const Scaling& scaling) { return scaling.is_tensor() || scaling.is_row(); }

std::string_view mx_scales_refusal(const Product& product) {
  for (const Operand& operand : {product.x, product.w}) {
    const Strides& strides = operand.scale_strides;
    if (strides.column != 1 || strides.row % 4 != 0 || strides.batch % 4 != 0)
      return "each row of MXFP8's scales must lie in one piece, from a multiple of 4 bytes";
  }
  return {};
}

std::string_view gemm_scales_refusal(const Product& product) {
  if (product.is_mx()) return mx_scales_refusal(product);
  const Operand& x = product.x;
  const Operand& w = product.w;
  const bool blocks = x.scaling == kPerGroup && w.scaling == kPerBlock;
  const bool groups = x.scaling == kPerGroup && w.scaling == kPerGroup;
  if (!blocks && !groups && !(applies_after_the_sum(x.scaling) && applies_after_the_sum(w.scaling)))
    return "scales must be per tensor or row, or per group on x and per group or block on w, or else MXFP8's";
  if (x.scale_type != Element::fp32 || w.scale_type != Element::fp32) return "scales must be fp32";
  const bool x_fits = x.scaling.is_tensor() || x.scale_strides.row == 1;
  const bool w_fits = w.scaling.is_tensor() || (blocks ? w.scale_strides.column : w.scale_strides.row) == 1;
  if (!x_fits || !w_fits)
    return "the scales of neighbouring rows, and those of blocks along K, must lie side by side";
  if (x.batches > 1 && !blocks && x.scale_strides.batch != (x.scaling.is_row() ? x.rows : 0))
    return "the batches of x must share a tensor scale, or have their row scales one after the other";
  return {};
}

// Whether the scales lie row after row or column after column, so that no two share an address.
bool scales_lie_apart(Extent shape, Strides strides) {
  if (shape.rows == 0 || shape.columns == 0) return true;
  if ((shape.rows > 1 && strides.row < 1) || (shape.columns > 1 && strides.column < 1)) return false;
  return shape.rows == 1 || shape.columns == 1 || strides.row / shape.columns >= strides.column ||
         strides.column / shape.rows >= strides.row;
}

}  // namespace

std::string_view gemm_problem_refusal(const Product& problem, const DeviceLimits& device) {
  if (device.sm < kFirstFp8Sm) return "FP8 tensor cores need sm_89 or later";
  if (!problem.is_fp8() || is_wide(problem.w.type)) return "the operands must be FP8";
  if (problem.x.type == Element::e4m3fnuz || problem.w.type == Element::e4m3fnuz) {
    return "the tensor cores do not take e4m3fnuz";
  }
  if (problem.w.columns != problem.k() || problem.out.extent() != Extent{problem.m(), problem.n()} ||
      problem.out.batches != problem.x.batches)
    return "the sizes of x, w and the output do not agree";
  if (problem.out.type == Element::e4m3fnuz) return "the output cannot be e4m3fnuz";
  if (problem.is_for_training() && problem.w.batches != 1)
    return "batches and experts take no groups on w, no `c` and no FP8 output";
  const std::string_view of_scales = gemm_scales_refusal(problem);
  return of_scales.empty() ? layout_refusal({problem.x, problem.w, problem.out}) : of_scales;
}

std::string_view wgmma_refusal(const Product& problem, int64_t tiles, int e5m2_operands,
                               const DeviceLimits& device) {
  // Keeps the kernels' 32-bit coordinates and tile counts far from overflow.
  constexpr int64_t kMaxCount = int64_t{1} << 30;
  if (device.sm != 90) return "it needs sm_90";
  if (problem.m() == 0 || problem.n() == 0 || problem.k() == 0)
    return "the copy engine cannot address an empty matrix";
  if (!has_aligned_rows(problem.x) || !has_aligned_rows(problem.w)) {
    return "the copy engine needs rows that start at multiples of 16 bytes";
  }
  for (const Operand& operand : {problem.x, problem.w}) {
    if (operand.scaling == kPerGroup && operand.scale_strides.column % 4 != 0)
      return "the copy engine needs columns of groups' scales that start at multiples of 16 bytes";
  }
  if (std::max({problem.x.batches * problem.m(), problem.w.batches * problem.n(), problem.k_bytes(), tiles}) >
      kMaxCount)
    return "the problem is too large for its 32-bit coordinates";
  if (problem.e5m2_operands() > e5m2_operands)
    return e5m2_operands == 0 ? "it is compiled for e4m3 only" : "it is not compiled for e5m2 times e5m2";
  return {};
}

std::string_view grid_refusal(int64_t tiles) {
  return tiles > kMaxGridBlocks ? "the problem has more tiles than a grid has blocks" : "";
}

std::string_view dequantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device) {
  if (device.sm < kFirstFp8Sm) return "FP8 conversions need sm_89 or later";
  const Scaling& scaling = problem.fp8.scaling;
  if (scaling.is_group() && scaling.columns != 32 && scaling.columns != 64 && scaling.columns != 128) {
    return "the group size must be 32, 64 or 128";
  }
  if (!applies_after_the_sum(scaling) && !scaling.is_column() && !scaling.is_group() &&
      scaling != kPerBlock && !problem.fp8.is_mx())
    return "scales must be per tensor, row, column, group or block of 128 x 128, or else MXFP8's";
  if (!is_wide(problem.fp8.scale_type) && !problem.fp8.is_mx())
    return "scales must be bf16, fp16 or fp32, but for MXFP8's";
  if (problem.fp8.has_tiled_scales() && !(problem.fp8.is_mx() && scaling.is_group()))
    return "only the scales of MXFP8's groups can be tiled";
  if (problem.fp8.batches != 1) return "it takes no batches";
  return layout_refusal({problem.wide_operand(), problem.fp8});
}

std::string_view quantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device) {
  const std::string_view of_both_directions = dequantize_problem_refusal(problem, device);
  if (!of_both_directions.empty()) return of_both_directions;
  if (problem.fp8.is_mx() ? problem.recipe != Recipe::standard && !is_mx_rule(problem.recipe)
                          : is_mx_rule(problem.recipe))
    return "the recipe has no such scales";
  if (problem.static_scale && !problem.fp8.scaling.is_tensor()) {
    return "a static scale must be per tensor";
  }
  if (problem.records_amax && !problem.static_scale) return "only a static scale records an amax";
  return scales_lie_apart(problem.fp8.grid(), problem.fp8.scale_strides)
             ? ""
             : "the scales' strides would put two in one place";
}

std::invalid_argument not_offered(std::string_view variant, std::string_view refusal) {
  return std::invalid_argument("the variant '" + std::string(variant) +
                               "' is not offered for this problem: " + std::string(refusal));
}

}  // namespace fp8bench
