// Scales, rounds and stores a math warp's sums. Only an expert's own rows are written.
#pragma once

#include "kernels/gemm/hopper/direct_stores.cuh"
#include "kernels/grouped/hopper/queue.cuh"

namespace fp8bench::hopper::grouped {

// Applies tensor and row scales, which came with the tile's last stage and lie at `scales`.
template <class Method>
__device__ void apply_scales(const Arguments& arguments, uint32_t scales, const Seat& seat, const Tile& tile,
                             float (&sums)[Method::kSums]) {
  const bool x_per_row = arguments.x_scale_per_row, w_per_row = arguments.w_scale_per_row;
  const uint32_t of_x = scales + skew_of(first_x_scale<false>(arguments, tile)) * 4;
  const uint32_t of_w = scales + Method::kWScaleOffset + skew_of(first_w_scale<false>(arguments, tile)) * 4;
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
    four[0] *= upper * pair.x;
    four[1] *= upper * pair.y;
    four[2] *= lower * pair.x;
    four[3] *= lower * pair.y;
  }
}

// The part of a tile that starts at this row and column of it.
__device__ inline Patch patch_of(const Arguments& arguments, const Tile& tile, int row, int column) {
  return {static_cast<std::uint16_t*>(arguments.buffers.gemm.out) + (tile.m + row) * arguments.out_stride +
              tile.n + column,
          arguments.out_stride, tile.rows - row, arguments.n - tile.n - column};
}

}  // namespace fp8bench::hopper::grouped
