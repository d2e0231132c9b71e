// Scales, rounds and stores a math warp's sums. Only an expert's own rows are written.
#pragma once

#include "kernels/gemm/hopper/direct_stores.cuh"
#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/grouped/hopper/gemm.cuh"

namespace fp8bench::hopper::grouped {

// Where a tile's first tensor or row scales lie in shared memory.
struct TileScales {
  uint32_t of_x;
  uint32_t of_w;
};

// Such scales come with the tile's last stage, whose own lie at `scales`.
template <class Block>
__device__ TileScales scales_in(const Gemm& gemm, uint32_t scales, const Tile& tile) {
  return {scales + skew_of(first_x_scale<false>(gemm, tile)) * 4,
          scales + Block::kWScaleOffset + skew_of(first_w_scale<false>(gemm, tile)) * 4};
}

// `biases_at(column)` gives what is added to the four sums at each multiple of 8 columns.
template <class Method, class Biases>
__device__ void apply_scales(const Gemm& gemm, TileScales scales, const Seat& seat,
                             float (&sums)[Method::kSums], Biases biases_at) {
  const bool x_per_row = gemm.x_scale_per_row, w_per_row = gemm.w_scale_per_row;
  const auto [of_x, of_w] = scales;
  const uint32_t of_rows = Method::kSwapped ? of_w : of_x, of_columns = Method::kSwapped ? of_x : of_w;
  const int row_step = (Method::kSwapped ? w_per_row : x_per_row) ? 4 : 0;
  const float upper = ptx::load_float(of_rows + seat.row * row_step);
  const float lower = ptx::load_float(of_rows + (seat.row + 8) * row_step);
  const bool per_column = Method::kSwapped ? x_per_row : w_per_row;
  const float of_all_columns = ptx::load_float(of_columns);
#pragma unroll
  for (int column = 0; column < Method::kWidth; column += 8) {
    const uint32_t at = of_columns + (seat.column + column) * 4;
    float2 pair{of_all_columns, of_all_columns};
    if (per_column)
      pair = Method::kSwapped ? float2{ptx::load_float(at), ptx::load_float(at + 4)} : ptx::load_float2(at);
    float* four = sums + column / 2;
    const float4 biases = biases_at(column);
    four[0] = fmaf(four[0], upper * pair.x, biases.x);
    four[1] = fmaf(four[1], upper * pair.y, biases.y);
    four[2] = fmaf(four[2], lower * pair.x, biases.z);
    four[3] = fmaf(four[3], lower * pair.y, biases.w);
  }
}

// Takes a tile's sums to its results. A wide tile's second box of w begins at column `second_box`.
template <class Method>
__device__ void finish_sums(const Gemm& gemm, TileScales scales, const Seat& seat, const Tile& tile,
                            float (&sums)[Method::kSums], int second_box = 0) {
  if (gemm.buffers.bias == nullptr) {
    if constexpr (!Method::kScaled)
      apply_scales<Method>(gemm, scales, seat, sums, [](int) { return float4{-0.0F, -0.0F, -0.0F, -0.0F}; });
    return;
  }
  const auto* bias = static_cast<const std::uint16_t*>(gemm.buffers.bias) + int64_t{tile.expert} * gemm.n;
  const auto biases_at = [&](int column) {
    if constexpr (Method::kSwapped) {
      const auto at = [&](int n) { return unpack_pair(gemm.out_type, n < gemm.n ? __ldg(bias + n) : 0).x; };
      const float upper = at(tile.n + seat.row), lower = at(tile.n + seat.row + 8);
      return float4{upper, upper, lower, lower};
    } else {
      const int n = (column < kBoxColumns ? tile.n : second_box) + column % kBoxColumns + seat.column;
      const float2 pair =
          unpack_pair(gemm.out_type, n < gemm.n ? __ldg(reinterpret_cast<const uint32_t*>(bias + n)) : 0);
      return float4{pair.x, pair.y, pair.x, pair.y};
    }
  };
  if constexpr (Method::kScaled) {
#pragma unroll
    for (int column = 0; column < Method::kWidth; column += 8) {
      const float4 biases = biases_at(column);
      float* four = sums + column / 2;
      four[0] += biases.x;
      four[1] += biases.y;
      four[2] += biases.z;
      four[3] += biases.w;
    }
  } else {
    apply_scales<Method>(gemm, scales, seat, sums, biases_at);
  }
}

// The part of a tile that starts at this row and column of it.
__device__ inline Patch patch_of(const Gemm& gemm, const Tile& tile, int row, int column) {
  return {static_cast<std::uint16_t*>(gemm.buffers.out) + (tile.m + row) * gemm.out_stride + tile.n + column,
          gemm.out_stride, tile.rows - row, gemm.n - tile.n - column};
}

}  // namespace fp8bench::hopper::grouped
