// From a block's values to their scales, for both fused kernels.
#pragma once

#include "kernels/fused/plan.hpp"
#include "kernels/quantize/recipe.cuh"

namespace fp8bench::fused {

using quantizer::Amax;

struct Arguments {
  FusedProblem problem;
  FusedBuffers buffers;
  quantizer::ScaleRule rule;
  quantizer::AmaxTable table;
  unsigned segments = 1;
  float inverse_columns = 0;
  int group_shift = 0;
  bool measuring = false;  // this launch only adds its amax to the table
};

template <int kCount>
__device__ Amax amax_of(const float (&values)[kCount]) {
  float largest = 0;
#pragma unroll
  for (const float value : values) largest = fmaxf(largest, fabsf(value));
  return __float_as_uint(largest);
}

// Every thread gets the same bits. Call it once in a kernel.
__device__ inline float sum_of_block(float value) {
  __shared__ float of_warp[quantizer::kMaxThreads / 32];
  const auto sum_of_warp = [](float own) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0U, own, distance);
    return own;
  };
  const unsigned lane = threadIdx.x % 32;
  value = sum_of_warp(value);
  if (lane == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return sum_of_warp(lane < blockDim.x / 32 ? of_warp[lane] : 0.0F);
}

// Finds and stores one row's scales. Each call gives the factor that takes values to FP8's range: an
// approximate reciprocal, whatever the recipe, since the values are approximate too.
class RowScaling {
 public:
  __device__ RowScaling(const Arguments& arguments, int64_t row)
      : arguments_(arguments),
        result_(arguments.problem.result),
        scales_(static_cast<float*>(arguments.buffers.result.scales) + row * result_.scale_strides.row) {}

  [[nodiscard]] __device__ bool by_group() const { return result_.granularity == Granularity::group; }
  [[nodiscard]] __device__ bool needs_amax() const {
    return arguments_.measuring || result_.granularity == Granularity::row;
  }

  // Starts to fetch a static scale, or the amax that the launch before measured.
  __device__ void load() {
    if (result_.granularity != Granularity::tensor || arguments_.measuring) return;
    known_ = result_.static_scale ? __float_as_uint(__ldcg(scales_)) : arguments_.table.at(0);
  }

  [[nodiscard]] __device__ float of_tensor() const {
    if (result_.static_scale) return factor_for(__uint_as_float(known_));
    arguments_.table.end_turn();
    return take(known_, blockIdx.x == 0 && threadIdx.x == 0, 0);
  }

  // From every thread, where needs_amax().
  [[nodiscard]] __device__ float of_block(Amax own) const {
    const Amax amax = quantizer::amax_of_block(own);
    if (!arguments_.measuring) return take(amax, threadIdx.x == 0, 0);
    if (threadIdx.x == 0) arguments_.table.add(arguments_.table.turn(), 0, amax, blockIdx.x == 0);
    return 0;
  }

  // Lanes that each hold `count` values of the row.
  [[nodiscard]] __device__ int group_lanes(int count) const { return result_.group_size / count; }

  // The group at `column` may lie past the row's end.
  template <class Index>
  [[nodiscard]] __device__ float of_group(Amax amax, bool stores, Index column) const {
    return take(amax, stores && column < result_.columns,
                (column >> arguments_.group_shift) * result_.scale_strides.column);
  }

 private:
  static __device__ float factor_for(float scale) {
    float factor;
    asm("rcp.approx.f32 %0, %1;" : "=f"(factor) : "f"(scale));
    return scale == 0.0F ? 0.0F : factor;
  }

  [[nodiscard]] __device__ float take(Amax amax, bool stores, int64_t index) const {
    const float scale = arguments_.rule.near_scale_for(amax);
    if (stores) scales_[index] = scale;
    return factor_for(scale);
  }

  const Arguments& arguments_;
  const QuantizeProblem& result_;
  float* scales_;
  std::uint32_t known_ = 0;
};

}  // namespace fp8bench::fused
