// The order of operations that a GEMM variant declares, which is all that the reference needs to predict its
// bits.
#pragma once

#include "kernels/formats.hpp"

namespace fp8bench {

// K is cut into `k_splits` runs of whole 128-wide blocks (see k_split_begin). Each run gives an fp32 sum,
// from +0:
//   fast:         the tensor core's accumulator after the whole run;
//   precise:      sum = sum + part, for each block's part in turn;
//   block scales: sum = fma(part, x_scale * w_scale, sum).
// The runs' sums are added in order, to the first. The output is then, rounded once to its type:
//   total * (x_scale * w_scale), or with a bias fma(total, x_scale * w_scale, bias);
//   with block scales, total or total + bias.
struct GemmArithmetic {
  bool wgmma = true;  // false: `mma.sync`, whose bits the model does not predict
  int k_splits = 1;

  friend constexpr bool operator==(const GemmArithmetic&, const GemmArithmetic&) = default;
};

// The first K block of run `split`; run `k_splits` begins at the end.
constexpr int k_split_begin(int k_blocks, int k_splits, int split) {
  return static_cast<int>(int64_t{k_blocks} * split / k_splits);
}

}  // namespace fp8bench
