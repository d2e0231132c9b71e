// Conversions of two values at a time (PTX ISA, "cvt"). All round to nearest even; `low` takes the low bits.
#pragma once

#include <cstdint>

namespace fp8bench::ptx {

__device__ inline std::uint32_t to_bf16x2(float low, float high) {
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline std::uint32_t to_fp16x2(float low, float high) {
  std::uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline float2 from_bf16x2(std::uint32_t pair) {
  return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xFFFF0000U)};
}

__device__ inline float2 from_fp16x2(std::uint32_t pair) {
  float2 values;
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
      : "=f"(values.x), "=f"(values.y)
      : "r"(pair));
  return values;
}

// The conversions to FP8 saturate, infinities too, and keep NaN.
__device__ inline std::uint16_t to_e4m3x2(float low, float high) {
  std::uint16_t pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline std::uint16_t to_e5m2x2(float low, float high) {
  std::uint16_t pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline std::uint32_t e4m3x2_to_fp16x2(std::uint16_t pair) {
  std::uint32_t halves;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
  return halves;
}

__device__ inline std::uint32_t e5m2x2_to_fp16x2(std::uint16_t pair) {
  std::uint32_t halves;
  asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(halves) : "h"(pair));
  return halves;
}

__device__ inline std::uint16_t fp16x2_to_e4m3x2(std::uint32_t halves) {
  std::uint16_t pair;
  asm("cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;" : "=h"(pair) : "r"(halves));
  return pair;
}

__device__ inline std::uint16_t fp16x2_to_e5m2x2(std::uint32_t halves) {
  std::uint16_t pair;
  asm("cvt.rn.satfinite.e5m2x2.f16x2 %0, %1;" : "=h"(pair) : "r"(halves));
  return pair;
}

__device__ inline std::uint32_t multiply_fp16x2(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product;
  asm("mul.rn.f16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
  return product;
}

__device__ inline std::uint32_t multiply_bf16x2(std::uint32_t a, std::uint32_t b) {
  constexpr std::uint32_t kMinusZeros = 0x80008000;  // sm_89 has no `mul` for bf16
  std::uint32_t product;
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(product) : "r"(a), "r"(b), "r"(kMinusZeros));
  return product;
}

// Unlike shifts, join and split cost nothing: the assembler folds them into the FP8 conversions.
__device__ inline std::uint32_t join(std::uint16_t low, std::uint16_t high) {
  std::uint32_t word;
  asm("mov.b32 %0, {%1, %2};" : "=r"(word) : "h"(low), "h"(high));
  return word;
}

__device__ inline std::uint16_t split(std::uint32_t word, int half) {
  std::uint16_t low;
  std::uint16_t high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(word));
  return half == 0 ? low : high;
}

}  // namespace fp8bench::ptx
