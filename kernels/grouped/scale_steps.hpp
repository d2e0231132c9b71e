// How a kernel that sees all of x as one matrix finds the scales of an expert.
#pragma once

#include "kernels/problems.hpp"

namespace fp8bench {

// In floats. Block scales of x follow the rows, and those of w follow K.
struct ScaleSteps {
  int64_t x_per_k_block = 0;
  int64_t x_shift_per_expert = 0;  // added to the index of a row
  int64_t w_per_row = 0;           // of scales
  int64_t w_per_expert = 0;
};

constexpr ScaleSteps scale_steps(const Product& product) {
  const Operand& x = product.x;
  const Operand& w = product.w;
  const bool blocks = product.block_scaled();
  return {blocks ? x.scale_strides.column : 0, blocks && x.batches > 1 ? x.scale_strides.batch - x.rows : 0,
          w.scaling.varies_by_row() ? w.scale_strides.row : 0, w.scale_strides.batch};
}

}  // namespace fp8bench
