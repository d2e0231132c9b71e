// The FP8 tensor core's sum, bit for bit, and the fp32 arithmetic that kernels put around it. This version
// is written for speed on the host and on a GPU; specification.hpp says the same in plain code.
#pragma once

#include <cstdint>
#include <string>

#include "numerics/model/core_table.hpp"
#include "numerics/model/numbers.hpp"

// Arrays that are indexed in such loops stay in a GPU's registers.
#ifdef __CUDA_ARCH__
#define FP8BENCH_UNROLL(times) _Pragma(FP8BENCH_QUOTE(unroll times))
#define FP8BENCH_QUOTE(text) #text
#else
#define FP8BENCH_UNROLL(times)
#endif

namespace fp8bench {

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
  MxScales mx_scales = MxScales::promoted;

  [[nodiscard]] constexpr bool is_precise() const {
    return (accumulate == Accumulate::precise || core.keeps_fp32()) && mx_scales != MxScales::folded;
  }
  // Whether one run of K ends, and another begins, before this block.
  [[nodiscard]] constexpr bool splits_before(int block, int blocks) const {
    if (equal_runs) return block % ceil_div(blocks, k_splits) == 0;
    return k_split_begin(blocks, k_splits, static_cast<int>(ceil_div(int64_t{block} * k_splits, blocks))) ==
           block;
  }
  // Such as "sm90-precise" or "sm100-unpromoted-split4 (unverified)".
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
  const int terms_per_int =
      smaller(core.products_per_step, 16);  // more could overflow 32 bits at 25 aligned bits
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
  for (int start = first_k; start < end_k; start += terms_per_int) {
    int terms[kSide][kSide] = {};
    FP8BENCH_UNROLL(2)
    for (int k = start; k < start + terms_per_int; ++k) {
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

// The same step, for values that have their scales in them. Their products can lie outside fp32's range, and
// can be infinite although no FP8 value is.
template <int kSide, int kRows>
FP8BENCH_HOST_DEVICE inline void scaled_core_step(const TensorCore& core, const FactorPanel<kRows>& x,
                                                  const FactorPanel<kRows>& w, int row, int column,
                                                  int first_k, float (&accumulators)[kSide][kSide]) {
  constexpr double kLeastExponent = 0x1p-133, kLeastFloat = 0x1p-149;
  const int end_k = first_k + core.products_per_step;
  double grid[kSide][kSide];
  for_patch<kSide>([&](int i, int j) {
    const float accumulator = accumulators[i][j];
    grid[i][j] = accumulator == 0 || !std::isfinite(accumulator) ? kLeastExponent
                                                                 : larger(binade_of(accumulator), 0x1p-126F);
  });
  FP8BENCH_UNROLL(1)
  for (int k = first_k; k < end_k; ++k) {
    for_patch<kSide>([&](int i, int j) {
      grid[i][j] = larger(grid[i][j], double{x.units.at[k][row + i]} * w.units.at[k][column + j]);
    });
  }
  double sums[kSide][kSide];
  for_patch<kSide>([&](int i, int j) {
    grid[i][j] = power_of_two(core.aligned_bits) / grid[i][j];
    sums[i][j] = trunc(accumulators[i][j] * grid[i][j]);
  });
  FP8BENCH_UNROLL(1)
  for (int k = first_k; k < end_k; ++k) {
    for_patch<kSide>([&](int i, int j) {
      sums[i][j] += trunc(double{x.values.at[k][row + i]} * w.values.at[k][column + j] * grid[i][j]);
    });
  }
  for_patch<kSide>([&](int i, int j) {
    const double sum = truncate_to_bits(sums[i][j], core.sum_bits) / grid[i][j];
    accumulators[i][j] = static_cast<float>(trunc(sum / kLeastFloat) * kLeastFloat);
  });
}

}  // namespace fp8bench
