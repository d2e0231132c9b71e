// Folding gives each row of an MXFP8 matrix one scale, so that the kernels for row scales can multiply it.
//
// That scale is the largest among the row's groups that are not all zeros, or NaN if any scale is. Each value
// is lowered by the difference, and rounded to nearest. Only those that become subnormal change.
#pragma once

#include <string_view>

#include "kernels/launch.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {

// Its values are dense, and its scales fp32.
constexpr Operand folded(const Operand& mx) {
  return batched(operand_of(mx.type, mx.rows, mx.columns, kPerRow), mx.batches);
}

constexpr Product folded(Product mx) {
  mx.x = folded(mx.x);
  mx.w = folded(mx.w);
  return mx;
}

constexpr std::string_view folding_refusal(const Product& problem) {
  if (!problem.is_mx()) return "it is for MXFP8";
  if (problem.accumulate != Accumulate::fast) return "it needs fast accumulation";
  if (problem.batch_invariant) return "other variants serve few rows, which batch_invariant forbids";
  return vectors_refusal(problem);
}

// Where a folded x lies in a workspace, after the `first` bytes, which are the GEMM's own.
struct FoldedPlaces {
  static constexpr int kAlignment = 256;
  std::size_t scales;
  std::size_t values;
  std::size_t end;

  constexpr FoldedPlaces(const Operand& x, std::size_t first)
      : scales(round_up(first, kAlignment)),
        values(scales + round_up(x.batches * x.rows * sizeof(float), kAlignment)),
        end(values + x.size()) {}
};

struct FoldBuffers {
  const std::uint8_t* values = nullptr;
  const void* scales = nullptr;
  std::uint8_t* folded_values = nullptr;
  float* folded_scales = nullptr;
};

// With `bridges`, the next kernel may start at once, as after a fused quantizer that does.
Launch fold_launch(const Operand& mx, const FoldBuffers& buffers, bool bridges, const LaunchOptions& options);

}  // namespace fp8bench
