// A grouped product and a tile of it, as every Hopper kernel that multiplies one sees them.
#pragma once

#include "kernels/gemm/hopper/arguments.cuh"
#include "kernels/grouped/scale_steps.hpp"
#include "kernels/grouped/tile.hpp"

namespace fp8bench::hopper::grouped {

struct Gemm {
  OperandMaps w_maps;
  GemmBuffers buffers;  // whose `bias` is null where the product has none
  int64_t x_stride;
  int64_t out_stride;
  ScaleSteps scales;
  int n;
  int k;
  int k_blocks;
  WideType out_type;
  bool x_scale_per_row;
  bool w_scale_per_row;
};

Gemm gemm_of(const Product& product, const GemmBuffers& buffers);

struct Tile {
  int expert;
  int m;     // its first row of x
  int rows;  // 0 after the last tile
  int n;     // its first column; past N in a cluster's last block, where their number is odd
};

// The box of w that begins at a tile's first column.
struct WBox {
  int rows;  // none or fewer, past N
  int first_row;
  const CUtensorMap& map;

  __device__ WBox(const Gemm& gemm, const Tile& tile)
      : rows(min(int{kBoxColumns}, gemm.n - tile.n)),
        first_row(tile.expert * gemm.n + tile.n),
        map(rows == kBoxColumns ? gemm.w_maps.whole : gemm.w_maps.last) {}
};

// The index of a tile's first scale. Scales are fetched from the multiple of 4 at or before it.
template <bool kBlockScaled>
__device__ int64_t first_x_scale(const Gemm& gemm, const Tile& tile) {
  if constexpr (kBlockScaled) return tile.m + tile.expert * gemm.scales.x_shift_per_expert;
  return gemm.x_scale_per_row ? tile.m : 0;
}

template <bool kBlockScaled>
__device__ int64_t first_w_scale(const Gemm& gemm, const Tile& tile) {
  return tile.expert * gemm.scales.w_per_expert +
         (kBlockScaled ? tile.n / kScaleBlock : tile.n) * gemm.scales.w_per_row;
}

__device__ inline int skew_of(int64_t first_scale) { return static_cast<int>(first_scale) & 3; }

// The scales that a stage needs of an operand, in whole 16 bytes.
struct ScaleRun {
  const float* from;
  int bytes;
};

// With block scales these are the first K block's.
template <bool kBlockScaled>
__device__ ScaleRun x_scale_run(const Gemm& gemm, const Tile& tile) {
  const int64_t first = first_x_scale<kBlockScaled>(gemm, tile);
  const int skew = skew_of(first);
  return {gemm.buffers.x_scales + (first - skew),
          round_up(kBlockScaled || gemm.x_scale_per_row ? skew + tile.rows : 1, 4) * 4};
}

template <bool kBlockScaled>
__device__ ScaleRun w_scale_run(const Gemm& gemm, const Tile& tile) {
  const int64_t first = first_w_scale<kBlockScaled>(gemm, tile);
  const bool per_row = !kBlockScaled && gemm.w_scale_per_row;
  return {gemm.buffers.w_scales + (first - skew_of(first)),
          (per_row ? min(int{kBoxColumns}, gemm.n - tile.n) : Stage::kWScaleColumns) * 4};
}

}  // namespace fp8bench::hopper::grouped
