// The order of operations that a GEMM variant declares, which is all that the reference needs to predict its
// bits.
#pragma once

#include <optional>

#include "kernels/formats.hpp"

namespace fp8bench {

// The ways to reach a tensor core, each of which may add differently.
enum class Instruction : std::uint8_t {
  native,     // what the GPU's libraries use for FP8: `wgmma` on Hopper
  warp_fp8,   // `mma.sync` on FP8, which some GPUs emulate
  warp_fp16,  // `mma.sync` on FP8 values that the kernel has converted to fp16
  bf16,       // the native instruction, on values that were dequantized to bf16
};

// How MXFP8's scales, which change with each 32 of K, get into a sum.
enum class MxScales : std::uint8_t {
  promoted,  // as block scales do, after each 32
  in_core,   // they multiply the values exactly, and the sum stays in the tensor core
  folded,    // each row is rounded again to the largest of its scales; see gemm/mx/fold.hpp
};

// K is cut into `k_splits` runs of whole 128-wide blocks (see k_split_begin). Each run gives an fp32 sum,
// from +0:
//   fast:         the tensor core's accumulator after the whole run;
//   precise:      sum = sum + part, for each block's part in turn;
//   block scales: sum = fma(part, x_scale * w_scale, sum).
// The runs' sums are added in order, to the first. The output is then, rounded once to its type:
//   total * (x_scale * w_scale), or with a bias fma(total, x_scale * w_scale, bias);
//   with block scales, total or total + bias.
// A `c` is first added to the bias. An FP8 output is multiplied by 1 / out_scale before it is rounded.
struct GemmArithmetic {
  Instruction instruction = Instruction::native;
  int k_splits = 1;
  std::optional<Accumulate> sums;  // where the kernel has its own way, whatever the problem asks for
  MxScales mx_scales = MxScales::promoted;

  friend constexpr bool operator==(const GemmArithmetic&, const GemmArithmetic&) = default;
};

// The first K block of run `split`; run `k_splits` begins at the end.
constexpr int k_split_begin(int k_blocks, int k_splits, int split) {
  return static_cast<int>(int64_t{k_blocks} * split / k_splits);
}

}  // namespace fp8bench
