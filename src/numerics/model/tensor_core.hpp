// The FP8 tensor core's sum, bit for bit, and the fp32 arithmetic that kernels put around it. This version
// is written for speed on the host and on a GPU; specification.hpp says the same in plain code.
#pragma once

#include <cstdint>
#include <string>

#include "kernels/arithmetic.hpp"
#include "numerics/model/numbers.hpp"

// Arrays that are indexed in such loops stay in a GPU's registers.
#ifdef __CUDA_ARCH__
#define FP8BENCH_UNROLL(times) _Pragma(FP8BENCH_QUOTE(unroll times))
#define FP8BENCH_QUOTE(text) #text
#else
#define FP8BENCH_UNROLL(times)
#endif

namespace fp8bench {

struct TensorCore {
  int sm = 90;
  int products_per_step = 32;
  int aligned_bits = 13;  // that a term keeps below the step's largest exponent
  int sum_bits = 14;      // significant bits that a step's sum keeps

  // Only Hopper's parameters have been compared with hardware. The others are as published.
  [[nodiscard]] constexpr bool verified() const { return sm == 90; }
  friend constexpr bool operator==(const TensorCore&, const TensorCore&) = default;
};

constexpr TensorCore tensor_core_of(int sm) {
  if (sm < 90) return {sm, 16, 13, 14};
  return sm < 100 ? TensorCore{sm, 32, 13, 14} : TensorCore{sm, 32, 25, 24};
}

// The order of the operations in value * x_scale * w_scale + addend. The default is our kernels'.
struct ScaleOrder {
  enum class First : std::uint8_t { scales, x_scale, w_scale };
  First first = First::scales;
  bool fused = true;

  [[nodiscard]] FP8BENCH_HOST_DEVICE float apply(float value, float x_scale, float w_scale,
                                                 float addend) const {
    const float left = first == First::scales ? value : value * (first == First::x_scale ? x_scale : w_scale);
    const float right = first == First::scales    ? x_scale * w_scale
                        : first == First::x_scale ? w_scale
                                                  : x_scale;
    return fused ? fmaf(left, right, addend) : left * right + addend;
  }
  friend constexpr bool operator==(const ScaleOrder&, const ScaleOrder&) = default;
};

// Everything that decides a GEMM's bits.
struct Arithmetic {
  TensorCore core;
  Accumulate accumulate = Accumulate::precise;
  int k_splits = 1;
  bool equal_runs = false;  // all runs but the last have one length, where ours differ by a block at most
  ScaleOrder order;
  bool late_bias = false;  // the bias is added after the product is rounded to the output's type

  // Whether one run of K ends, and another begins, before this block.
  [[nodiscard]] constexpr bool splits_before(int block, int blocks) const {
    if (equal_runs) return block % ceil_div(blocks, k_splits) == 0;
    return k_split_begin(blocks, k_splits, static_cast<int>(ceil_div(int64_t{block} * k_splits, blocks))) ==
           block;
  }
  // Such as "sm90-precise" or "sm89-fast-split4 (unverified)".
  [[nodiscard]] std::string name() const;
  friend constexpr bool operator==(const Arithmetic&, const Arithmetic&) = default;
};

// With block scales, `fast` sums keep one accumulator and multiply it by the ratio of one block's scales to
// the next one's. Where a scale of about zero would lose the sum that way, a right kernel must move it to
// fp32.
FP8BENCH_HOST_DEVICE inline bool can_rescale(float accumulator, float ratio) {
  return fabsf(accumulator * ratio) < 0x1p100F && fabsf(ratio) > 0x1p-30F;
}

// Tiled products advance along K by this much at a time.
inline constexpr int kStretch = 32;

// A stretch of K for some rows of an operand. The padding spreads stores over shared memory's banks.
template <class Number, int kRows>
struct alignas(16) Panel {
  Number at[kStretch][kRows + 16 / sizeof(Number)];
};

template <int kRows>
struct FactorPanel {
  Panel<float, kRows> values;
  Panel<float, kRows> units;  // 2^exponent; 0 for a zero, whose products take no part

  // NaN and infinity count as zero here. The exact product tells where they decide the result.
  FP8BENCH_HOST_DEVICE void set(int row, int k, float value, float least_normal) {
    const std::uint32_t size = bits_of(fabsf(value));
    const std::uint32_t mask = size - 1 < kInfinityBits - 1 ? ~0U : 0;
    values.at[k][row] = float_of(bits_of(value) & mask);
    units.at[k][row] = float_of(larger(size & kInfinityBits, bits_of(least_normal)) & mask);
  }
};

// Calls visit(i, j) for each element of a square patch of outputs.
template <int kSide, class Visit>
FP8BENCH_HOST_DEVICE inline void for_patch(const Visit& visit) {
#ifndef __CUDACC__
#pragma GCC unroll 8  // and the compiler turns the inner loop into vector instructions
#endif
  FP8BENCH_UNROLL(4)
  for (int i = 0; i < kSide; ++i) {
    FP8BENCH_UNROLL(4)
    for (int j = 0; j < kSide; ++j) visit(i, j);
  }
}

FP8BENCH_HOST_DEVICE inline float truncate_to_bits(double value, int significant_bits) {
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits &= ~std::uint64_t{0} << (53 - significant_bits);
  memcpy(&value, &bits, sizeof value);
  return static_cast<float>(value);
}

// 1 / value, for a power of two.
FP8BENCH_HOST_DEVICE inline float inverse_power(float value) {
  return float_of((2U * kFloatBias << kFloatFractionBits) - bits_of(value));
}

// Each side's way to say this in one instruction.
FP8BENCH_HOST_DEVICE inline float larger_power(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return b < a ? a : b;
#endif
}

// One step from `first_k`, for the patch of accumulators whose corner is at (row, column) of the panels.
template <int kSide, int kRows>
FP8BENCH_HOST_DEVICE inline void tensor_core_step(const TensorCore& core, const FactorPanel<kRows>& x,
                                                  const FactorPanel<kRows>& w, int row, int column,
                                                  int first_k, float (&accumulators)[kSide][kSide]) {
  constexpr float kBelowAnyTerm = 0x1p-60F;
  constexpr int kTermsPerInt = 16;  // more could overflow 32 bits at 25 aligned bits
  const int end_k = first_k + core.products_per_step;

  // The largest exponent among the terms sets the grid that all of them are truncated to.
  float grid[kSide][kSide];
  for_patch<kSide>([&](int i, int j) { grid[i][j] = larger(binade_of(accumulators[i][j]), kBelowAnyTerm); });
  FP8BENCH_UNROLL(2)
  for (int k = first_k; k < end_k; ++k) {
    for_patch<kSide>([&](int i, int j) {
      grid[i][j] = larger_power(grid[i][j], x.units.at[k][row + i] * w.units.at[k][column + j]);
    });
  }

  // Converting to an integer is the truncation. Every other operation is exact.
  double sums[kSide][kSide];
  for_patch<kSide>([&](int i, int j) {
    grid[i][j] = inverse_power(grid[i][j]) * power_of_two(core.aligned_bits);  // now steps per unit
    sums[i][j] = static_cast<int>(accumulators[i][j] * grid[i][j]);
  });
  FP8BENCH_UNROLL(1)
  for (int start = first_k; start < end_k; start += kTermsPerInt) {
    int terms[kSide][kSide] = {};
    FP8BENCH_UNROLL(2)
    for (int k = start; k < start + kTermsPerInt; ++k) {
      for_patch<kSide>([&](int i, int j) {
        terms[i][j] += static_cast<int>(x.values.at[k][row + i] * w.values.at[k][column + j] * grid[i][j]);
      });
    }
    for_patch<kSide>([&](int i, int j) { sums[i][j] += terms[i][j]; });
  }
  for_patch<kSide>([&](int i, int j) {
    accumulators[i][j] = truncate_to_bits(sums[i][j], core.sum_bits) * inverse_power(grid[i][j]);
  });
}

}  // namespace fp8bench
