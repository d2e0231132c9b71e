// Writes the portable GEMM's tile. The sums pass through shared memory, so that a warp stores whole rows.
#pragma once

#include "kernels/gemm/portable/layout.cuh"
#include "kernels/ptx/special_registers.cuh"
#include "kernels/wide.cuh"

namespace fp8bench::portable {

inline constexpr int kLaneColumns = 4;

template <class Shape, class Sums>
__device__ void share_sums(Shared<Shape>& shared, const Sums& sums) {
  const int row = Sums::first_row() + lane() / 4;
  const int column = Sums::first_column() + lane() % 4 * 2;
#pragma unroll
  for (int i = 0; i < Sums::kStrips; ++i) {
#pragma unroll
    for (int j = 0; j < Sums::kFragments; ++j) {
      const float(&sum)[4] = sums.strips[i][j];
      *reinterpret_cast<float2*>(&shared.sums[row + 16 * i][column + 8 * j]) = {sum[0], sum[1]};
      *reinterpret_cast<float2*>(&shared.sums[row + 16 * i + 8][column + 8 * j]) = {sum[2], sum[3]};
    }
  }
}

// Where they do not apply, a scale is 1 and a bias is -0, which leave every sum as it is.
template <class Shape>
__device__ void write_tile(const Arguments& arguments, Corner corner, const Shared<Shape>& shared) {
  constexpr int kWarpRows = Shape::kM / Shape::kWarps, kRowLanes = Shape::kN / kLaneColumns;
  const int column = lane() % kRowLanes * kLaneColumns;
  const Product& problem = arguments.problem;
  const GemmBuffers& buffers = arguments.buffers;
  const int64_t m = corner.m + warp() * kWarpRows;
  const int64_t n = corner.n + column;
  const int rows = static_cast<int>(min(corner.m_end - m, int64_t{kWarpRows}));
  const int columns = static_cast<int>(min(problem.n() - n, int64_t{kLaneColumns}));
  const bool scaled = !problem.block_scaled();

  const float x_scale_of_lane =
      scaled && lane() < rows ? buffers.x_scales[problem.x.scaling.is_row() ? m + lane() : 0] : 1.0F;
  const float* all_w_scales = buffers.w_scales + corner.expert * arguments.scales.w_per_expert;
  float w_scales[kLaneColumns];
  float biases[kLaneColumns];
#pragma unroll
  for (int i = 0; i < kLaneColumns; ++i) {
    w_scales[i] = scaled && i < columns ? all_w_scales[(n + i) * arguments.scales.w_per_row] : 1.0F;
    biases[i] = problem.bias && i < columns
                    ? load_wide(problem.bias_type(), buffers.bias, corner.expert * problem.n() + n + i)
                    : -0.0F;
  }

  const Output& output = arguments.output;
  const float factor = output.factor();
#pragma unroll 1
  for (int first = 0; first < rows; first += 32 / kRowLanes) {
    const int row = first + lane() / kRowLanes;
    const Places places{(m + row) * problem.out.strides.row + n, 1, row < rows ? columns : 0};
    float values[kLaneColumns];
    output.load_c(values, places);
    const float x_scale = __shfl_sync(~0U, x_scale_of_lane, row);
    const float4 four = *reinterpret_cast<const float4*>(&shared.sums[warp() * kWarpRows + row][column]);
    const float sums[kLaneColumns] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < kLaneColumns; ++i)
      values[i] = fmaf(sums[i], x_scale * w_scales[i], biases[i] + values[i]);
    if (output.in_fours()) {
      const float4 all[] = {{values[0], values[1], values[2], values[3]}};
      output.store(all, factor, places);
    } else {
      output.store(values, factor, places);
    }
  }
}

// Call from the thread that wrote the tile's first element, after it has.
template <class Shape>
__device__ void apply_probe(const Arguments& arguments, Corner corner) {
  const GemmProbe& probe = arguments.buffers.probe;
  const int sm = ptx::sm_id();
  if (probe.tile_sm != nullptr) {
    const int64_t tiles_across = ceil_div(arguments.problem.n(), Shape::kN);
    probe.tile_sm[corner.m / Shape::kM * tiles_across + corner.n / Shape::kN] =
        static_cast<std::uint16_t>(sm);
  }
  if (sm == probe.faulty_sm) {
    const int64_t element = corner.m * arguments.problem.out.strides.row + corner.n;
    static_cast<std::uint8_t*>(arguments.buffers.out)[element * bytes_of(arguments.problem.out.type)] ^= 1;
  }
}

}  // namespace fp8bench::portable
