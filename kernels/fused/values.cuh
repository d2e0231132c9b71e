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

// Both are within a few ulps, and give 0 where the result would be subnormal.
__device__ inline float quick_exp2(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

__device__ inline float quick_reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

inline constexpr double kLog2OfE = 1.4426950408889634;

// Formula 26.2.17 of Abramowitz and Stegun, which is within 7.5e-8 and takes half as long as erff().
__device__ inline float normal_cdf(float value) {
  constexpr float kDensity = 0.39894228F;
  const float t = quick_reciprocal(fmaf(0.2316419F, fabsf(value), 1.0F));
  float series = fmaf(t, kDensity * 1.330274429F, kDensity * -1.821255978F);
  series = fmaf(t, series, kDensity * 1.781477937F);
  series = fmaf(t, series, kDensity * -0.356563782F);
  series = fmaf(t, series, kDensity * 0.319381530F);
  const float tail = series * t * quick_exp2(value * value * static_cast<float>(-kLog2OfE / 2));
  return value < 0 ? tail : 1.0F - tail;
}

template <int kCount>
__device__ void activate(Activation activation, float (&gate)[kCount]) {
  const auto weigh = [&](auto weight_of) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) gate[i] *= weight_of(gate[i]);
  };
  const auto sigmoid = [](float minus_log2) { return quick_reciprocal(1.0F + quick_exp2(minus_log2)); };
  if (activation <= Activation::gpt_oss) {
    const float slope = activation == Activation::silu ? static_cast<float>(-kLog2OfE)
                                                       : static_cast<float>(-1.702 * kLog2OfE);
    weigh([&](float value) { return sigmoid(slope * value); });
  } else if (activation == Activation::gelu_tanh) {  // (1 + tanh(u)) / 2 is sigmoid(2u)
    constexpr double kSlope = -1.5957691216057308 * kLog2OfE;
    weigh([&](float value) {
      return sigmoid(value *
                     fmaf(value * value, static_cast<float>(0.044715 * kSlope), static_cast<float>(kSlope)));
    });
  } else if (activation == Activation::gelu) {
    weigh(normal_cdf);
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) gate[i] = gate[i] < 0 ? 0.0F : gate[i] * gate[i];
  }
}

// Leaves the result in `gate`. Where the activation has no up, `up` holds zeros.
template <int kCount>
__device__ void swiglu(const Fusion& fusion, WideType type, float (&gate)[kCount], float (&up)[kCount]) {
  if (const float limit = fusion.swiglu_limit; limit != kNoLimit) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {  // NaN stays
      gate[i] = gate[i] > limit ? limit : gate[i];
      up[i] = fabsf(up[i]) > limit ? copysignf(limit, up[i]) : up[i];
    }
  }
  const bool adds_one = fusion.activation == Activation::gpt_oss || fusion.activation == Activation::relu2;
  const float shift = adds_one ? 1.0F : -0.0F;
  activate(fusion.activation, gate);
  round_if(fusion.rounding == Rounding::each, type, gate);
#pragma unroll
  for (int i = 0; i < kCount; ++i) gate[i] *= up[i] + shift;
  round_if(fusion.rounding != Rounding::none, type, gate);
}

// Applies a router's weight that belongs on the expert's input, which the first GEMM has only scaled.
template <int kCount>
__device__ void weigh_input(const Fusion& fusion, float weight, float (&gate)[kCount], float (&up)[kCount]) {
  if (fusion.router_weight != RouterWeight::input) return;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    gate[i] *= weight;
    up[i] *= weight;
  }
}

// What is left of the router's weight for the scales.
__device__ inline float output_weight(const Fusion& fusion, float weight) {
  return fusion.router_weight == RouterWeight::output ? weight : 1.0F;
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
  const float shift = fusion.norm == Norm::gemma ? 1.0F : -0.0F;
#pragma unroll
  for (int i = 0; i < kCount; ++i) z[i] *= weight[i] + shift;
  round_if(fusion.rounding != Rounding::none, type, z);
}

}  // namespace fp8bench::fused
