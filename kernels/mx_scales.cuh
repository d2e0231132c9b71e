// MXFP8's scales in kernels. A byte e stands for 2^(e - 127), and 255 for NaN.
#pragma once

#include <cstdint>

#include "kernels/ptx/warp_mma.cuh"
#include "kernels/scale_index.hpp"

namespace fp8bench {

// The scale is a power of two from 2^-127 up.
__device__ inline std::uint8_t byte_of_scale(float scale) {
  return static_cast<std::uint8_t>(__float_as_uint(scale) >> 23);
}

// Shifted into a float's exponent, 0 would be zero and 255 infinity. One more bit mends both.
__device__ inline float scale_of_byte(std::uint32_t byte) {
  return __uint_as_float(byte << 23 | (((byte + 1) & 0xFE) == 0 ? 1U << 22 : 0));
}

__device__ inline float scale_in_word(std::uint32_t word, int place) {
  return scale_of_byte(word >> 8 * place & 0xFF);
}

// Returns a mask for a word of four scales that keeps the first `groups` of them. Past the end of K the
// values are zeros, and their scales must not be NaN.
__device__ inline std::uint32_t real_bytes(int groups) {
  return __funnelshift_lc(~0U, 0, 8 * min(groups, 4));
}

// The two bytes of `word` that `selector` puts in the low bytes of each half, as bf16. As scale_of_byte(),
// but zero times an infinity gives the NaN.
__device__ inline std::uint32_t two_scales(std::uint32_t word, std::uint32_t selector) {
  std::uint32_t pair = __vmaxu2(__byte_perm(word, 0, selector) << 7, 0x00400040);
  asm("fma.rn.bf16x2 %0, %0, %1, %0;" : "+r"(pair) : "r"(0));
  return pair;
}

// Two of `four` FP8 values times their `scales`, all as bf16. An FP8 value's float has zeros in its low half.
template <Fp8Format kFormat>
__device__ std::uint32_t widened_pair(std::uint32_t four, int half, std::uint32_t scales) {
  const float2 values = ptx::from_fp16x2(ptx::half_of<kFormat>(four, half));
  return ptx::multiply_bf16x2(__byte_perm(__float_as_uint(values.x), __float_as_uint(values.y), 0x7632),
                              scales);
}

// Tiled scales are zero in their padding. All threads of a grid call this, and share the work.
__device__ inline void clear_padding(std::uint8_t* scales, const ScaleIndex& index, Extent grid) {
  const int64_t first = int64_t{blockIdx.x} * blockDim.x + threadIdx.x,
                step = int64_t{gridDim.x} * blockDim.x;
  const int real_rows = static_cast<int>(grid.rows % kScaleTileRows);  // in the last band of tiles
  auto* band = reinterpret_cast<std::uint32_t*>(scales + index.of_row(grid.rows - real_rows));
  const int64_t words = real_rows == 0 ? 0 : index.row_stride / kScaleTileColumns * kScaleTileRows;
#pragma unroll 1
  for (int64_t word = first; word < words; word += step) {
    if ((word & 3) * 32 + (word >> 2 & 31) >= real_rows) band[word] = 0;
  }
#pragma unroll 1
  for (int64_t column = grid.columns; column < index.row_stride; ++column) {
#pragma unroll 1
    for (int64_t row = first; row < grid.rows; row += step)
      scales[index.of_row(row) + index.of_column(column)] = 0;
  }
}

}  // namespace fp8bench
