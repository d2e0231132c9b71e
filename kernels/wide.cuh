// Single values of a wide type that is known only at run time: scales, biases and the edges of outputs.
#pragma once

#include <cstdint>

#include "kernels/formats.hpp"
#include "kernels/ptx/convert.cuh"

namespace fp8bench {

// `type` is bf16 or fp16.
__device__ inline std::uint32_t pack_pair(WideType type, float low, float high) {
  return type == WideType::bf16 ? ptx::to_bf16x2(low, high) : ptx::to_fp16x2(low, high);
}

__device__ inline float2 unpack_pair(WideType type, std::uint32_t pair) {
  return type == WideType::bf16 ? ptx::from_bf16x2(pair) : ptx::from_fp16x2(pair);
}

// `type` is e4m3 or e5m2.
__device__ inline std::uint16_t to_fp8x2(Element type, float low, float high) {
  return type == Element::e4m3 ? ptx::to_e4m3x2(low, high) : ptx::to_e5m2x2(low, high);
}

__device__ inline float round_to(WideType type, float value) {
  return type == WideType::fp32 ? value : unpack_pair(type, pack_pair(type, value, 0.0F)).x;
}

__device__ inline float load_wide(WideType type, const void* array, int64_t index) {
  if (type == WideType::fp32) return static_cast<const float*>(array)[index];
  return unpack_pair(type, static_cast<const std::uint16_t*>(array)[index]).x;
}

__device__ inline void store_wide(WideType type, void* array, int64_t index, float value) {
  if (type == WideType::fp32) {
    static_cast<float*>(array)[index] = value;
  } else {
    static_cast<std::uint16_t*>(array)[index] = static_cast<std::uint16_t>(pack_pair(type, value, 0.0F));
  }
}

}  // namespace fp8bench
