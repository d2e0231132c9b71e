// Widening dequantizes MXFP8 to bf16, which holds its values exactly unless they are at the very ends of its
// range. Past a few dozen rows, a bf16 GEMM beats promoting after each 32 of K.
//
// For many rows both operands are widened first. For fewer, only x is, and the product is mixed: w is read as
// it is, and widened in registers.
#pragma once

#include <string_view>

#include "kernels/launch.hpp"
#include "kernels/problems.hpp"
#include "kernels/refusals.hpp"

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

constexpr Product mixed(const Product& mx) {
  Product product = widened(mx);
  product.w = mx.w;
  return product;
}

constexpr std::size_t widened_bytes(const Operand& mx) {
  return round_up(mx.rows * widening(mx).wide_stride * bytes_of(Element::bf16), 256);
}

constexpr std::string_view widening_refusal(const Product& problem) {
  if (!problem.is_mx()) return "it is for MXFP8";
  if (problem.batch_invariant) return "other variants serve few rows, which batch_invariant forbids";
  return problem.w.batches == 1 ? "" : "it takes no batches";
}

constexpr std::string_view mixing_refusal(const Product& problem) {
  if (const std::string_view of_widening = widening_refusal(problem); !of_widening.empty())
    return of_widening;
  if (problem.w.type != Element::e4m3) return "its weights are e4m3 only";
  return vectors_refusal(problem);
}

// Widens x for a mixed product. A thread of that kernel gets four neighbouring bytes of w, which the tensor
// core takes for two pairs that are 8 apart. So of each 16 values of x, the first pair of every four comes
// first, and then the second. The next kernel may start at once.
Launch widen_for_mixing(const Operand& x, const std::uint8_t* values, const void* scales, void* to,
                        const LaunchOptions& options);

}  // namespace fp8bench
