#include "tensors/stored_scales.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/errors.hpp"
#include "text/text.hpp"

namespace fp8bench {
namespace {

ScaleShape cover_of(const ScaleLayout& layout) { return scale_cover(layout.granularity, layout.group_size); }

bool same_shape(ScaleShape left, ScaleShape right) {
  return left.rows == right.rows && left.columns == right.columns;
}

std::string cover_text(ScaleShape cover) {
  if (cover.columns != kCoversAll) return fmt::format("one for each {}x{} block", cover.rows, cover.columns);
  return cover.rows == kCoversAll ? "one scale" : "one for each row";
}

}  // namespace

StoredScales::StoredScales(const Tensor& weight, const Tensor& scales,
                           const std::vector<ScaleShape>& declared)
    : scales_(scales),
      matrix_{weight.shape.end()[-2], weight.shape.back()},
      is_declared_(!declared.empty()),
      covers_(declared) {
  if (weight.shape.size() == 2) {
    shape_ = scales.shape;
  } else if (!scales.shape.empty() && scales.shape.front() == weight.shape.front()) {
    shape_.emplace(scales.shape.begin() + 1, scales.shape.end());
  } else if (scales.elements() == 1) {
    shape_.emplace();
  }
  if (is_declared_) return;
  // A matrix of one block has one scale, and its name tells the family.
  if (scales.name.ends_with("_inv")) covers_.push_back(cover_of({Granularity::block}));
  for (const ScaleLayout& layout : kScaleLayouts) {
    if (layout.granularity != Granularity::column) covers_.push_back(cover_of(layout));
  }
}

std::optional<ScaleShape> StoredScales::cover(bool transposed) const {
  if (!shape_) return std::nullopt;
  const std::vector<int64_t>& shape = *shape_;
  const auto turned = [&](ScaleShape stored) {
    return transposed ? ScaleShape{stored.columns, stored.rows} : stored;
  };
  const ScaleShape matrix = turned(matrix_);
  const bool is_one = std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size == 1; });
  // ModelOpt gives each block's own two dimensions a size of 1.
  const bool by_blocks = shape.size() == 4 && shape[1] == 1 && shape[3] == 1;
  std::optional<ScaleShape> grid;
  if (by_blocks) grid = turned({shape[0], shape[2]});
  if (shape.size() == 2 || (shape.size() == 3 && shape[2] == 1)) grid = turned({shape[0], shape[1]});
  if (shape.size() == 1) grid = {shape[0], 1};
  for (const ScaleShape cover : covers_) {
    const bool along_k = cover.columns != kCoversAll;
    if (!grid || (along_k ? shape.size() == 1 : by_blocks)) continue;
    const auto count = [](int64_t size, int64_t covered) {
      return covered == kCoversAll ? 1 : ceil_div(size, covered);
    };
    if (same_shape(*grid, {count(matrix.rows, cover.rows), count(matrix.columns, cover.columns)}))
      return cover;
  }
  return is_one ? std::optional(cover_of({Granularity::tensor})) : std::nullopt;
}

ScaleLayout StoredScales::layout(bool transposed) const {
  std::optional<ScaleShape> found = cover(transposed);
  const ScaleShape rows = cover_of({Granularity::row});
  const auto is_rows = [&](ScaleShape each) { return same_shape(each, rows); };
  // A row's scales may lie as a row themselves, unless they could as well be those of the columns.
  const int64_t n = transposed ? matrix_.columns : matrix_.rows;
  if (!found && shape_ == std::vector<int64_t>{1, n} && (is_declared_ || matrix_.rows != matrix_.columns) &&
      std::any_of(covers_.begin(), covers_.end(), is_rows)) {
    found = rows;
  }
  if (!found && !is_declared_) {
    throw InputError(
        scales_.describe() +
        " is not one scale, one for each row, one for each 128x128 block, or one for each 32, 64 "
        "or 128 of a row");
  }
  if (!found) {
    std::vector<std::string> texts(covers_.size());
    std::transform(covers_.begin(), covers_.end(), texts.begin(), cover_text);
    throw InputError(fmt::format("{} is not {}, as the quantization_config in config.json says",
                                 scales_.describe(), joined(texts, " or ")));
  }
  for (const ScaleLayout& layout : kScaleLayouts) {
    if (same_shape(cover_of(layout), *found)) return layout;
  }
  throw InputError(fmt::format("its scales are {}, which no kernel here takes", cover_text(*found)));
}

}  // namespace fp8bench
