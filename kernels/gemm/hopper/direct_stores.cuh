// Stores a warp's rounded sums from its registers, in whole 32-byte sectors. Rows of the output must start
// and end at multiples of 16 bytes.
#pragma once

#include "kernels/ptx/global_memory.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/wide.cuh"

namespace fp8bench::hopper {

using std::uint32_t;

// `type` is bf16 or fp16.
template <int kSums>
__device__ void pack(WideType type, const float (&sums)[kSums], uint32_t (&packed)[kSums / 2]) {
  const auto as = [&](WideType known) {
#pragma unroll
    for (int index = 0; index < kSums / 2; ++index)
      packed[index] = pack_pair(known, sums[2 * index], sums[2 * index + 1]);
  };
  type == WideType::bf16 ? as(WideType::bf16) : as(WideType::fp16);
}

// Two lanes `distance` apart each give the other one word: the lower lane its `second`, the upper its
// `first`.
__device__ inline void trade(int lane, int distance, uint32_t& first, uint32_t& second) {
  const bool upper = (lane & distance) != 0;
  const uint32_t got = __shfl_xor_sync(~0U, upper ? first : second, distance);
  first = upper ? got : first;
  second = upper ? second : got;
}

// Among four neighbouring lanes, lane i gets the i-th word of each.
__device__ inline uint4 transposed_in_fours(int lane, uint4 words) {
  trade(lane, 1, words.x, words.y);
  trade(lane, 1, words.z, words.w);
  trade(lane, 2, words.x, words.z);
  trade(lane, 2, words.y, words.w);
  return words;
}

// A warp's part of a 16-bit output. What lies past `rows` or `columns` is left out.
struct Patch {
  std::uint16_t* corner;
  int64_t stride;
  int rows;
  int columns;
};

// Where a lane's four columns lie among 16, after one trade with its neighbour.
__device__ inline int traded_column(int lane) { return lane % 2 * 8 + lane / 2 % 2 * 4; }

// For swapped operands: 16 columns, and 8 rows for each two words. Those groups begin `step` rows apart.
template <int kWords>
__device__ void store_swapped(const Patch& patch, int lane, const uint32_t (&packed)[kWords], int step = 8) {
  const int column = traded_column(lane);
  std::uint16_t* to = patch.corner + lane / 4 * patch.stride + column;
  const int rows = column < patch.columns ? patch.rows - lane / 4 : 0;
#pragma unroll
  for (int group = 0; group < kWords / 2; ++group) {
    uint32_t left = ptx::transposed(packed[2 * group]), right = ptx::transposed(packed[2 * group + 1]);
    trade(lane, 1, left, right);
    ptx::store_pair_if(group * step < rows, to + group * step * patch.stride, {left, right});
  }
}

// 16 rows, and 16 columns for each four words. A row's lanes trade words until each has 16 bytes in one
// piece.
template <int kWords>
__device__ void store_upright(const Patch& patch, int lane, const uint32_t (&packed)[kWords]) {
  constexpr int kInFours = kWords / 8 * 8;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = lane / 4 + 8 * half;
    std::uint16_t* to = patch.corner + row * patch.stride;
    const int columns = row < patch.rows ? patch.columns : 0;
#pragma unroll
    for (int word = 0; word < kInFours; word += 8) {
      const uint32_t* from = packed + word + half;
      const int column = word * 4 + lane % 4 * 8;
      ptx::store_four_if(column < columns, to + column,
                         transposed_in_fours(lane, {from[0], from[2], from[4], from[6]}));
    }
    if constexpr (kInFours < kWords) {
      uint32_t left = packed[kInFours + half], right = packed[kInFours + 2 + half];
      trade(lane, 1, left, right);
      const int column = kInFours * 4 + traded_column(lane);
      ptx::store_pair_if(column < columns, to + column, {left, right});
    }
  }
}

// Each word gets a row's pairs from two neighbouring groups of 8 columns. The upper and the lower row take
// turns.
template <int kSums>
__device__ void pack_fp8(Element type, const float (&sums)[kSums], float factor,
                         uint32_t (&packed)[kSums / 4]) {
  const auto as = [&](Element known) {
#pragma unroll
    for (int word = 0; word < kSums / 4; ++word) {
      const float* from = sums + word / 2 * 8 + word % 2 * 2;
      packed[word] = ptx::join(to_fp8x2(known, from[0] * factor, from[1] * factor),
                               to_fp8x2(known, from[4] * factor, from[5] * factor));
    }
  };
  type == Element::e4m3 ? as(Element::e4m3) : as(Element::e5m2);
}

// As store_upright(), for such words.
template <int kWords>
__device__ void store_upright_fp8(char* corner, int64_t stride, int rows, int columns, int lane,
                                  const uint32_t (&packed)[kWords]) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = lane / 4 + 8 * half, real_columns = row < rows ? min(columns, 8 * kWords) : 0;
#pragma unroll
    for (int word = 0; word < kWords; word += 8) {
      const auto own = [&](int index) { return word + index < kWords ? packed[word + index + half] : 0; };
      const uint4 pairs = transposed_in_fours(lane, {own(0), own(2), own(4), own(6)});
      const int column = word * 8 + lane % 4 * 16;
      ptx::store_four_if(column < real_columns, corner + row * stride + column,
                         {__byte_perm(pairs.x, pairs.y, 0x5410), __byte_perm(pairs.z, pairs.w, 0x5410),
                          __byte_perm(pairs.x, pairs.y, 0x7632), __byte_perm(pairs.z, pairs.w, 0x7632)});
    }
  }
}

}  // namespace fp8bench::hopper
