// Which elements of an FP8 checkpoint's weight each of its scales covers.
#pragma once

#include <optional>
#include <vector>

#include "kernels/problems.hpp"
#include "tensors/scale_layout.hpp"

namespace fp8bench {

// Scales are matched by their whole shape: one count fits several layouts, as N does rows and blocks at
// K = 16384. The weight is a matrix, or a stack whose scales have the experts first or are one for all.
class StoredScales {
 public:
  // `declared` are the covers that the checkpoint's config allows, if it names any.
  StoredScales(const Tensor& weight, const Tensor& scales, const std::vector<ScaleShape>& declared);

  // With `transposed`, the weight's last two dimensions are K and N, and the scales' follow them.
  [[nodiscard]] bool fit(bool transposed) const { return cover(transposed).has_value(); }
  // Throws InputError with the cause, but without the weight's name.
  [[nodiscard]] ScaleLayout layout(bool transposed) const;

 private:
  [[nodiscard]] std::optional<ScaleShape> cover(bool transposed) const;

  const Tensor& scales_;
  ScaleShape matrix_;                          // as it is stored
  std::optional<std::vector<int64_t>> shape_;  // of one matrix's scales
  bool is_declared_;
  std::vector<ScaleShape> covers_;  // the likeliest first
};

}  // namespace fp8bench
