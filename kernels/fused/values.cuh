// The producers' arithmetic, on a few values at a time. Options are tested once for all of them.
#pragma once

#include "kernels/fused/problem.hpp"
#include "kernels/wide.cuh"

namespace fp8bench::fused {

template <int kCount>
__device__ void round_if(bool rounds, WideType type, float (&values)[kCount]) {
  if (!rounds || type == WideType::fp32) return;
#pragma unroll
  for (int i = 0; i < kCount; i += 2) {
    const float2 pair = unpack_pair(type, pack_pair(type, values[i], values[i + 1]));
    values[i] = pair.x;
    values[i + 1] = pair.y;
  }
}

// Within a few ulps, and 0 where that would be subnormal ("ex2" and "rcp").
__device__ inline float sigmoid_of(float value, float slope_by_ln_2) {
  float power, reciprocal;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(-slope_by_ln_2 * value));
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(1.0F + power));
  return reciprocal;
}

// Leaves the result in `gate`.
template <int kCount>
__device__ void swiglu(const Fusion& fusion, WideType type, float (&gate)[kCount], float (&up)[kCount]) {
  if (const float limit = fusion.swiglu_limit; limit != kNoLimit) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {  // NaN stays
      gate[i] = gate[i] > limit ? limit : gate[i];
      up[i] = fabsf(up[i]) > limit ? copysignf(limit, up[i]) : up[i];
    }
  }
  constexpr double kLog2OfE = 1.4426950408889634;
  const bool gpt_oss = fusion.activation == Activation::gpt_oss;
  const float slope = gpt_oss ? static_cast<float>(1.702 * kLog2OfE) : static_cast<float>(kLog2OfE);
  const float shift = gpt_oss ? 1.0F : -0.0F;
#pragma unroll
  for (int i = 0; i < kCount; ++i) gate[i] *= sigmoid_of(gate[i], slope);
  round_if(fusion.rounding == Rounding::each, type, gate);
#pragma unroll
  for (int i = 0; i < kCount; ++i) gate[i] *= up[i] + shift;
  round_if(fusion.rounding != Rounding::none, type, gate);
}

// What takes values to FP8's range.
__device__ inline float factor_for(float scale) {
  float factor;
  asm("rcp.approx.f32 %0, %1;" : "=f"(factor) : "f"(scale));
  return scale == 0.0F ? 0.0F : factor;
}

__device__ inline float inverse_rms(const Fusion& fusion, float mean_square) {
  return rsqrtf(mean_square + fusion.epsilon);
}

template <int kCount>
__device__ void normalize(const Fusion& fusion, WideType type, float inverse, const float (&weight)[kCount],
                          float (&z)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) z[i] *= inverse;
  round_if(fusion.rounding == Rounding::each, type, z);
#pragma unroll
  for (int i = 0; i < kCount; ++i) z[i] *= weight[i];
  round_if(fusion.rounding != Rounding::none, type, z);
}

}  // namespace fp8bench::fused
