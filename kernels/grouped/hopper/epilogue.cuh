// Scales, rounds and stores a math warp's sums. Only an expert's own rows are written.
#pragma once

#include "kernels/grouped/hopper/queue.cuh"
#include "kernels/wide.cuh"

namespace fp8bench::hopper::grouped {

// Applies tensor and row scales, which came with the tile's last stage and lie at `scales`.
template <class Product>
__device__ void apply_scales(const Arguments& arguments, uint32_t scales, const Seat& seat, const Tile& tile,
                             float (&sums)[Product::kSums]) {
  const bool x_per_row = arguments.x_scale_per_row, w_per_row = arguments.w_scale_per_row;
  const uint32_t of_x = scales + skew_of(first_x_scale<false>(arguments, tile)) * 4;
  const uint32_t of_w = scales + Product::kWScaleOffset + skew_of(first_w_scale<false>(arguments, tile)) * 4;
  const uint32_t of_rows = Product::kSwapped ? of_w : of_x, of_columns = Product::kSwapped ? of_x : of_w;
  const int row_step = (Product::kSwapped ? w_per_row : x_per_row) ? 4 : 0;
  const float upper = ptx::load_float(of_rows + seat.row * row_step);
  const float lower = ptx::load_float(of_rows + (seat.row + 8) * row_step);
  const bool per_column = Product::kSwapped ? x_per_row : w_per_row;
  const float of_all_columns = ptx::load_float(of_columns);
#pragma unroll
  for (int column = 0; column < Product::kWidth; column += 8) {
    const uint32_t at = of_columns + (seat.column + column) * 4;
    float2 pair{of_all_columns, of_all_columns};
    if (per_column)
      pair = Product::kSwapped ? float2{ptx::load_float(at), ptx::load_float(at + 4)} : ptx::load_float2(at);
    float* four = sums + column / 2;
    four[0] *= upper * pair.x;
    four[1] *= upper * pair.y;
    four[2] *= lower * pair.x;
    four[3] *= lower * pair.y;
  }
}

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

__device__ inline std::uint16_t* out_at(const Arguments& arguments, int row, int column) {
  return static_cast<std::uint16_t*>(arguments.buffers.gemm.out) + row * arguments.out_stride + column;
}

// The warp has 16 columns of each row, which is one 32-byte sector. A lane stores a quarter of that.
template <int kWords>
__device__ void store_swapped(const Arguments& arguments, const Seat& seat, const Tile& tile,
                              const uint32_t (&packed)[kWords]) {
  const int column = tile.n + seat.first_row + seat.lane % 2 * 8 + seat.lane / 2 % 2 * 4;
#pragma unroll
  for (int word = 0; word < kWords; word += 2) {
    uint32_t left = ptx::transposed(packed[word]), right = ptx::transposed(packed[word + 1]);
    trade(seat.lane, 1, left, right);
    const int row = word * 4 + seat.lane / 4;
    if (row < tile.rows && column < arguments.n)
      *reinterpret_cast<uint2*>(out_at(arguments, tile.m + row, column)) = {left, right};
  }
}

// The four lanes of a row trade words until each has 16 bytes in one piece.
template <int kWords>
__device__ void store_upright(const Arguments& arguments, const Seat& seat, const Tile& tile,
                              const uint32_t (&packed)[kWords]) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = seat.row + 8 * half, column = tile.n + seat.lane % 4 * 8;
    std::uint16_t* to = out_at(arguments, tile.m + row, column);
#pragma unroll
    for (int word = 0; word < kWords; word += 8) {
      const uint32_t* from = packed + word + half;
      const uint4 piece = transposed_in_fours(seat.lane, {from[0], from[2], from[4], from[6]});
      if (row < tile.rows && column + word * 4 < arguments.n)
        *reinterpret_cast<uint4*>(to + word * 4) = piece;
    }
  }
}

}  // namespace fp8bench::hopper::grouped
