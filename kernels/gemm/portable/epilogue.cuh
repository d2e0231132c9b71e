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

// A warp writes some of the tile's rows, and a lane four of its columns.
template <class Shape>
class TileWriter {
 public:
  // Loads the scales and biases. Where they do not apply, they are 1 and -0, which leave every sum as it is.
  __device__ TileWriter(const Arguments& arguments, Corner corner)
      : output_(arguments.output), stride_(arguments.problem.out.strides.row), factor_(output_.factor()) {
    const Product& problem = arguments.problem;
    const GemmBuffers& buffers = arguments.buffers;
    const int64_t m = corner.m + warp() * kWarpRows, n = corner.n + column();
    first_ = m * stride_ + n;
    rows_ = static_cast<int>(min(corner.m_end - m, int64_t{kWarpRows}));
    columns_ = static_cast<int>(min(problem.n() - n, int64_t{kLaneColumns}));
    const bool scaled = !problem.block_scaled();
    x_scale_of_lane_ =
        scaled && lane() < rows_ ? buffers.x_scales[problem.x.scaling.is_row() ? m + lane() : 0] : 1.0F;
    const float* all_w_scales = buffers.w_scales + corner.expert * arguments.scales.w_per_expert;
#pragma unroll
    for (int i = 0; i < kLaneColumns; ++i) {
      w_scales_[i] = scaled && i < columns_ ? all_w_scales[(n + i) * arguments.scales.w_per_row] : 1.0F;
      biases_[i] = problem.bias && i < columns_
                       ? load_wide(problem.bias_type(), buffers.bias, corner.expert * problem.n() + n + i)
                       : -0.0F;
    }
  }

  __device__ void write(const Shared<Shape>& shared) const {
    output_.in_fours() && !output_.adds() ? write_plainly(shared) : write_generally(shared);
  }

 private:
  static constexpr int kWarpRows = Shape::kM / Shape::kWarps;
  static constexpr int kRowLanes = Shape::kN / kLaneColumns;
  static constexpr int kRowsAtOnce = 32 / kRowLanes;
  using Four = float[kLaneColumns];

  __device__ static int column() { return lane() % kRowLanes * kLaneColumns; }

  // `values` holds `c` at first.
  __device__ float4 finish(const Shared<Shape>& shared, int row, Four& values) const {
    const float x_scale = __shfl_sync(~0U, x_scale_of_lane_, row);
    const float4 four = *reinterpret_cast<const float4*>(&shared.sums[warp() * kWarpRows + row][column()]);
    const Four sums = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < kLaneColumns; ++i)
      values[i] = fmaf(sums[i], x_scale * w_scales_[i], biases_[i] + values[i]);
    return {values[0], values[1], values[2], values[3]};
  }

  __device__ void write_plainly(const Shared<Shape>& shared) const {
    constexpr int kTurns = 4;
    static_assert(kWarpRows % (kTurns * kRowsAtOnce) == 0);
#pragma unroll 1
    for (int top = 0; top < rows_; top += kTurns * kRowsAtOnce) {
      const int row = top + lane() / kRowLanes;
      float4 fours[kTurns];
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn) {
        Four values = {-0.0F, -0.0F, -0.0F, -0.0F};
        fours[turn] = finish(shared, row + turn * kRowsAtOnce, values);
      }
      const int count = columns_ > 0 ? (rows_ - row + kRowsAtOnce - 1) / kRowsAtOnce : 0;
      output_.store(fours, factor_, {first_ + row * stride_, kRowsAtOnce * stride_, count});
    }
  }

  __device__ void write_generally(const Shared<Shape>& shared) const {
#pragma unroll 1
    for (int top = 0; top < rows_; top += kRowsAtOnce) {
      const int row = top + lane() / kRowLanes;
      const Places places{first_ + row * stride_, 1, row < rows_ ? columns_ : 0};
      Four values;
      output_.load_c(values, places);
      const float4 all[] = {finish(shared, row, values)};
      output_.in_fours() ? output_.store(all, factor_, places) : output_.store(values, factor_, places);
    }
  }

  const Output& output_;
  int64_t stride_;
  int64_t first_;  // this lane's first element
  int rows_;
  int columns_;
  float factor_;
  float x_scale_of_lane_;
  Four w_scales_;
  Four biases_;
};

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
