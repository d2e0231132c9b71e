// Which elements of an FP8 checkpoint's weight each of its scales covers.
#pragma once

#include <optional>
#include <vector>

#include "formats/tensors/scale_shapes.hpp"

namespace fp8bench {

// The weight is a matrix, or a stack whose scales have the experts first or are one for all.
class StoredScales {
 public:
  // `declared` are the scalings that the checkpoint's config allows, if it names any.
  StoredScales(const Tensor& weight, const Tensor& scales, const std::vector<Scaling>& declared);

  // With `transposed`, the weight's last two dimensions are K and N, and the scales' follow them.
  [[nodiscard]] bool fit(bool transposed) const { return find(transposed).has_value(); }
  // Throws InputError with the cause, but without the weight's name.
  [[nodiscard]] Scaling scaling(bool transposed) const;

 private:
  [[nodiscard]] std::optional<Scaling> find(bool transposed) const;

  const Tensor& scales_;
  Extent matrix_;                              // as it is stored
  std::optional<std::vector<int64_t>> shape_;  // of one matrix's scales
  bool is_declared_;
  std::vector<Scaling> scalings_;  // the likeliest first
};

}  // namespace fp8bench
