#include "tensors/scale_layout.hpp"

#include <algorithm>

#include "kernels/problems.hpp"

namespace fp8bench {
namespace {

// The grid's values in the grid's order: [N], [1, N] and [N, 1] alike, and [A, 1, B, 1] as [A, B].
bool fits(const Tensor& scales, ScaleShape grid) {
  if (scales.elements() != grid.rows * grid.columns) return false;
  if (grid.columns <= 1 || grid.rows == 0) return true;
  const auto last =
      std::find_if(scales.shape.rbegin(), scales.shape.rend(), [](int64_t size) { return size != 1; });
  return *last == grid.columns;
}

}  // namespace

bool holds_scales(const Tensor& tensor) { return tensor.wide_type() || tensor.dtype == kE8m0Dtype; }

std::vector<ScaleLayout> scale_layouts(const Tensor& scales, int64_t rows, int64_t columns) {
  std::vector<ScaleLayout> layouts;
  // A shape that is the grid's as it stands goes before one that only has its values.
  for (const bool literal : {true, false}) {
    for (const ScaleLayout& layout : kScaleLayouts) {
      const ScaleShape grid = scale_shape(layout.granularity, rows, columns, layout.group_size);
      const bool same = scales.rows() == grid.rows && scales.columns() == grid.columns;
      const bool flat_rows = scales.shape.size() == 1 && layout.granularity == Granularity::row;
      if (fits(scales, grid) && literal == (same || flat_rows)) layouts.push_back(layout);
    }
  }
  return layouts;
}

}  // namespace fp8bench
