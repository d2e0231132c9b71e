// A file's tensors as the reference's matrices. Nothing is copied.
#pragma once

#include "formats/tensors/scale_shapes.hpp"
#include "numerics/model/matrix.hpp"

namespace fp8bench {

// The tensor is wide, FP8 or E8M0, which may be stored as U8.
inline Element element_of(const Tensor& tensor) {
  if (const auto wide = tensor.wide_type()) return element_of(*wide);
  if (const auto format = tensor.fp8_format()) return element_of(*format);
  return Element::e8m0;
}

inline Matrix matrix_of(const Tensor& tensor) {
  return dense_matrix(tensor.bytes.data(), element_of(tensor), tensor.rows(), tensor.columns());
}

}  // namespace fp8bench
