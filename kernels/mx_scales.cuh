// MXFP8's scales in kernels. A byte e stands for 2^(e - 127), and 255 for NaN.
#pragma once

#include <cstdint>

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
