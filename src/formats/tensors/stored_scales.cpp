#include "formats/tensors/stored_scales.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"

namespace fp8bench {
namespace {

std::string scaling_text(const Scaling& scaling) {
  if (scaling.varies_by_column())
    return fmt::format("one for each {}x{} block", scaling.rows, scaling.columns);
  return scaling.is_tensor() ? "one scale" : "one for each row";
}

}  // namespace

StoredScales::StoredScales(const Tensor& weight, const Tensor& scales, const std::vector<Scaling>& declared)
    : scales_(scales),
      matrix_{weight.shape.end()[-2], weight.shape.back()},
      is_declared_(!declared.empty()),
      scalings_(declared) {
  if (weight.shape.size() == 2) {
    shape_ = scales.shape;
  } else if (!scales.shape.empty() && scales.shape.front() == weight.shape.front()) {
    shape_.emplace(scales.shape.begin() + 1, scales.shape.end());
  } else if (scales.elements() == 1) {
    shape_.emplace();
  }
  if (is_declared_) return;
  // A matrix of one block has one scale, and its name tells the family.
  if (scales.name.ends_with("_inv")) scalings_.push_back(kPerBlock);
  std::ranges::remove_copy(kUsualScalings, std::back_inserter(scalings_), kPerColumn);
}

std::optional<Scaling> StoredScales::find(bool transposed) const {
  if (!shape_) return std::nullopt;
  const Extent matrix = transposed ? Extent{matrix_.columns, matrix_.rows} : matrix_;
  for (const Scaling& scaling : scalings_) {
    // A flat list never follows K, and four dimensions always do.
    if (shape_->size() == (scaling.varies_by_column() ? 1U : 4U)) continue;
    if (!shape_->empty() && fit_of({*shape_, transposed}, scaling, matrix) == Fit::as_it_stands)
      return scaling;
  }
  const bool is_one = std::ranges::all_of(*shape_, [](int64_t size) { return size == 1; });
  return is_one ? std::optional(kPerTensor) : std::nullopt;
}

Scaling StoredScales::scaling(bool transposed) const {
  std::optional<Scaling> found = find(transposed);
  // A row's scales may lie as a row themselves, unless they could as well be those of the columns. Beside a
  // transposed matrix they may lie as a column.
  const int64_t n = transposed ? matrix_.columns : matrix_.rows;
  if (!found && (shape_ == std::vector<int64_t>{1, n} || shape_ == std::vector<int64_t>{n, 1}) &&
      (is_declared_ || matrix_.rows != matrix_.columns) && std::ranges::count(scalings_, kPerRow) > 0) {
    found = kPerRow;
  }
  if (!found && !is_declared_) {
    throw InputError(
        scales_.describe() +
        " is not one scale, one for each row, one for each 128x128 or 32x32 block, or one for each 32, 64 "
        "or 128 of a row");
  }
  if (!found) {
    std::vector<std::string> texts(scalings_.size());
    std::transform(scalings_.begin(), scalings_.end(), texts.begin(), scaling_text);
    throw InputError(fmt::format("{} is not {}, as the quantization_config in config.json says",
                                 scales_.describe(), joined(texts, " or ")));
  }
  if (*found == kPerMxBlock && scales_.wide_type())
    throw InputError("its scales are one for each 32x32 block, and kernels here take those only as E8M0");
  if (std::ranges::count(kUsualScalings, *found) > 0) return *found;
  throw InputError(fmt::format("its scales are {}, which no kernel here takes", scaling_text(*found)));
}

}  // namespace fp8bench
