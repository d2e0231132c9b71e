#include "kernels/refusals.hpp"

#include <algorithm>
#include <initializer_list>

namespace fp8bench {
namespace {

constexpr int kFirstFp8Sm = 89;

struct Extent {
  int64_t rows;
  int64_t columns;
  int64_t stride;
};

std::string_view layout_refusal(std::initializer_list<Extent> matrices) {
  for (const auto& [rows, columns, stride] : matrices) {
    if (std::min(rows, columns) < 0 || std::max(rows, columns) > INT32_MAX) {
      return "each size must be from 0 to 2147483647";
    }
    if (stride < columns) return "a stride is shorter than its row";
  }
  return {};
}

// Whether the scales lie row after row or column after column, so that no two share an address.
bool scales_lie_apart(ScaleShape shape, ScaleStrides strides) {
  if (shape.rows == 0 || shape.columns == 0) return true;
  if ((shape.rows > 1 && strides.row < 1) || (shape.columns > 1 && strides.column < 1)) return false;
  return shape.rows == 1 || shape.columns == 1 || strides.row / shape.columns >= strides.column ||
         strides.column / shape.rows >= strides.row;
}

}  // namespace

std::string_view gemm_problem_refusal(const GemmProblem& problem, const DeviceLimits& device) {
  if (device.sm < kFirstFp8Sm) return "FP8 tensor cores need sm_89 or later";
  if (problem.x_format == Fp8Format::e4m3fnuz || problem.w_format == Fp8Format::e4m3fnuz) {
    return "the tensor cores do not take e4m3fnuz";
  }
  const bool paired = problem.block_scaled()
                          ? problem.x_granularity == Granularity::group
                          : pairs_freely(problem.x_granularity) && pairs_freely(problem.w_granularity);
  if (!paired) return "scales must be per tensor or row, or else per group on x and per block on w";
  return layout_refusal({{problem.m, problem.k, problem.x_stride},
                         {problem.n, problem.k, problem.w_stride},
                         {problem.m, problem.n, problem.out_stride}});
}

std::string_view wgmma_refusal(const GemmProblem& problem, int64_t tiles, bool any_format,
                               const DeviceLimits& device) {
  // Keeps the kernels' 32-bit coordinates and tile counts far from overflow.
  constexpr int64_t kMaxCount = int64_t{1} << 30;
  if (device.sm != 90) return "it needs sm_90";
  if (problem.m == 0 || problem.n == 0 || problem.k == 0)
    return "the copy engine cannot address an empty matrix";
  if (!problem.aligned || problem.x_stride % 16 != 0 || problem.w_stride % 16 != 0) {
    return "the copy engine needs rows that start at multiples of 16 bytes";
  }
  if (std::max({problem.m, problem.n, problem.k, tiles}) > kMaxCount)
    return "the problem is too large for its 32-bit coordinates";
  if (!any_format && (problem.x_format != Fp8Format::e4m3 || problem.w_format != Fp8Format::e4m3)) {
    return "it is compiled for e4m3 only";
  }
  return {};
}

std::string_view grid_refusal(int64_t tiles) {
  return tiles > kMaxGridBlocks ? "the problem has more tiles than a grid has blocks" : "";
}

std::string_view dequantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device) {
  if (device.sm < kFirstFp8Sm) return "FP8 conversions need sm_89 or later";
  const int size = problem.group_size;
  if (problem.granularity == Granularity::group && size != 32 && size != 64 && size != 128) {
    return "the group size must be 32, 64 or 128";
  }
  return layout_refusal({{problem.rows, problem.columns, problem.wide_stride},
                         {problem.rows, problem.columns, problem.fp8_stride}});
}

std::string_view quantize_problem_refusal(const QuantizeProblem& problem, const DeviceLimits& device) {
  const std::string_view of_both_directions = dequantize_problem_refusal(problem, device);
  if (!of_both_directions.empty()) return of_both_directions;
  if (problem.static_scale && problem.granularity != Granularity::tensor) {
    return "a static scale must be per tensor";
  }
  const ScaleShape shape =
      scale_shape(problem.granularity, problem.rows, problem.columns, problem.group_size);
  return scales_lie_apart(shape, problem.scale_strides) ? ""
                                                        : "the scales' strides would put two in one place";
}

std::invalid_argument not_offered(std::string_view variant, std::string_view refusal) {
  return std::invalid_argument("the variant '" + std::string(variant) +
                               "' is not offered for this problem: " + std::string(refusal));
}

}  // namespace fp8bench
