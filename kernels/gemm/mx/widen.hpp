// Widening dequantizes both MXFP8 operands to bf16, which holds their values exactly unless they are at the
// very ends of its range. A bf16 GEMM then beats promoting after each 32 of K, where there are many rows.
#pragma once

#include <string_view>

#include "kernels/problems.hpp"

namespace fp8bench {

constexpr QuantizeProblem widening(const Operand& mx) {
  return {.fp8 = mx, .wide_stride = round_up(mx.columns, 64), .scale_format = ScaleFormat::ue8m0};
}

constexpr Product widened(Product mx) {
  for (Operand* operand : {&mx.x, &mx.w}) {
    *operand = widening(*operand).wide_operand();
    operand->aligned = true;
  }
  mx.accumulate = Accumulate::fast;  // bf16's sums keep all of fp32's bits in the tensor core
  return mx;
}

constexpr std::size_t widened_bytes(const Operand& mx) {
  return round_up(mx.rows * widening(mx).wide_stride * bytes_of(Element::bf16), 256);
}

constexpr std::string_view widening_refusal(const Product& problem) {
  if (!problem.is_mx()) return "it is for MXFP8";
  if (problem.batch_invariant) return "other variants serve few rows, which batch_invariant forbids";
  return problem.w.batches == 1 ? "" : "it takes no batches";
}

}  // namespace fp8bench
