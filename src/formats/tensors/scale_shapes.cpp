#include "formats/tensors/scale_shapes.hpp"

#include <algorithm>

namespace fp8bench {
namespace {

// Libraries round a size up to a multiple of a power of two.
bool pads(int64_t stored, int64_t needed, int64_t largest_multiple) {
  for (int64_t multiple = 4; multiple <= largest_multiple; multiple *= 2) {
    if (stored == round_up(needed, multiple)) return true;
  }
  return stored == needed;
}

// ModelOpt gives the dimensions within a block or a group a size of 1.
bool has_inner_ones(const std::vector<int64_t>& sizes) {
  return (sizes.size() == 3 || (sizes.size() == 4 && sizes[1] == 1)) && sizes.back() == 1;
}

}  // namespace

bool holds_scales(const Tensor& tensor) { return tensor.wide_type() || tensor.dtype == kE8m0Dtype; }

Fit fit_of(const StoredShape& scales, const Scaling& scaling, Extent matrix) {
  constexpr int64_t kMostRowPadding = 256;
  constexpr int64_t kMostColumnPadding = 4;
  const std::vector<int64_t>& sizes = scales.sizes;
  Extent grid = scaling.grid(matrix);
  grid.columns = ceil_div(grid.columns, scales.packed);
  const auto oriented = [&](Extent stored) {
    return scales.transposed || sizes.size() == 1 ? Extent{stored.columns, stored.rows} : stored;
  };
  const Tensor flat{.shape = sizes};
  const Extent stored = oriented({flat.rows(), flat.columns()});
  if (stored == grid) return Fit::as_it_stands;
  if (has_inner_ones(sizes) && oriented({sizes.front(), sizes.end()[-2]}) == grid) return Fit::as_it_stands;
  if (!scales.transposed && flat.elements() == grid.rows * grid.columns) {
    const auto last = std::find_if(sizes.rbegin(), sizes.rend(), [](int64_t size) { return size != 1; });
    if (grid.columns <= 1 || grid.rows == 0 || *last == grid.columns) return Fit::reshaped;
  }
  const bool pads_columns = scaling.varies_by_column() && scales.packed == 1;
  return scaling.varies_by_row() && pads(stored.rows, grid.rows, kMostRowPadding) &&
                 pads(stored.columns, grid.columns, pads_columns ? kMostColumnPadding : 0)
             ? Fit::padded
             : Fit::none;
}

}  // namespace fp8bench
