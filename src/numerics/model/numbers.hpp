// Every number format as bit arithmetic of our own, so that host and device agree and no conversion is shared
// with the kernels under test.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/formats.hpp"

namespace fp8bench {

inline constexpr std::uint32_t kSignBit = 0x80000000U;
inline constexpr std::uint32_t kInfinityBits = 0x7F800000U;  // also the mask of an fp32 exponent
inline constexpr std::uint32_t kNanBits = 0x7FFFFFFFU;
inline constexpr int kFloatFractionBits = 23;
inline constexpr int kFloatBias = 127;

FP8BENCH_HOST_DEVICE inline std::uint32_t bits_of(float value) {
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

FP8BENCH_HOST_DEVICE inline float float_of(std::uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// For exponents from -126 to 127.
FP8BENCH_HOST_DEVICE inline float power_of_two(int exponent) {
  return float_of(static_cast<std::uint32_t>(exponent + kFloatBias) << kFloatFractionBits);
}

// The power of two at or below |value|; 0 for a subnormal.
FP8BENCH_HOST_DEVICE inline float binade_of(float value) { return float_of(bits_of(value) & kInfinityBits); }

// These two give `kept` where `other` is NaN.
template <class T>
constexpr T larger(T kept, T other) {
  return other > kept ? other : kept;
}

template <class T>
constexpr T smaller(T kept, T other) {
  return other < kept ? other : kept;
}

struct Encoding {
  int fraction_bits;
  int min_exponent;       // of a normal number
  std::uint32_t sign;     // the sign bit
  std::uint32_t largest;  // the code of the largest finite number
};

constexpr Encoding encoding_of(Element type) {
  switch (type) {
    case Element::bf16: return {7, -126, 0x8000, 0x7F7F};
    case Element::fp16: return {10, -14, 0x8000, 0x7BFF};
    case Element::e4m3: return {3, -6, 0x80, 0x7E};
    case Element::e5m2: return {2, -14, 0x80, 0x7B};
    case Element::e4m3fnuz: return {3, -7, 0x80, 0x7F};
    default: return {kFloatFractionBits, -126, kSignBit, kInfinityBits - 1};
  }
}

FP8BENCH_HOST_DEVICE inline float decode(Element type, std::uint32_t code) {
  if (type == Element::fp32) return float_of(code);
  if (type == Element::bf16) return float_of(code << 16);
  if (type == Element::e8m0) {
    return code == 0 ? 0x1p-127F : float_of(code == 0xFF ? kNanBits : code << kFloatFractionBits);
  }
  const Encoding format = encoding_of(type);
  const std::uint32_t magnitude = code & (format.sign - 1);
  if (type == Element::e4m3fnuz && code == format.sign) return float_of(kNanBits);
  const bool infinite = type != Element::e4m3 && magnitude == format.largest + 1;
  if (magnitude > format.largest && !infinite) return float_of(kNanBits);
  // A subnormal is read as the normal number with the same fraction, less its leading one.
  const bool subnormal = magnitude >> format.fraction_bits == 0;
  const float least_normal = power_of_two(format.min_exponent);
  const std::uint32_t offset = bits_of(least_normal) - (subnormal ? 0 : 1U << kFloatFractionBits);
  const float normal = float_of((magnitude << (kFloatFractionBits - format.fraction_bits)) + offset);
  const float value = infinite ? float_of(kInfinityBits) : subnormal ? normal - least_normal : normal;
  return (code & format.sign) != 0 ? -value : value;
}

// Rounds to nearest even. FP8 formats saturate, and wide ones overflow to infinity. e8m0 takes only the
// numbers that it has.
FP8BENCH_HOST_DEVICE inline std::uint32_t encode(Element type, float value) {
  const Encoding format = encoding_of(type);
  const std::uint32_t magnitude = bits_of(value) & ~kSignBit;
  if (type == Element::e8m0) return magnitude >> kFloatFractionBits;
  if (magnitude > kInfinityBits) return type == Element::e4m3fnuz ? format.sign : format.sign - 1;
  if (type == Element::fp32) return bits_of(value);

  const int field = larger(static_cast<int>(magnitude >> kFloatFractionBits), 1);
  const std::uint32_t significand = magnitude - (static_cast<std::uint32_t>(field - 1) << kFloatFractionBits);
  const int binades_above_least = field - kFloatBias - format.min_exponent;
  const int dropped =
      smaller(kFloatFractionBits - format.fraction_bits + larger(-binades_above_least, 0), 25);
  const std::uint32_t odd = (significand >> dropped) & 1;
  const std::uint32_t rounded = (significand + (1U << (dropped - 1)) - 1 + odd) >> dropped;
  // The significand's leading one, and any carry out of it, count into the exponent field.
  const std::uint32_t code =
      smaller((static_cast<std::uint32_t>(larger(binades_above_least, 0)) << format.fraction_bits) + rounded,
              format.largest + (is_wide(type) ? 1 : 0));
  const bool negative = bits_of(value) != magnitude && (code != 0 || type != Element::e4m3fnuz);
  return negative ? code | format.sign : code;
}

FP8BENCH_HOST_DEVICE inline float round_to(Element type, float value) {
  return decode(type, encode(type, value));
}

FP8BENCH_HOST_DEVICE inline float largest_of(Element type) { return decode(type, encoding_of(type).largest); }

// Half the distance between neighbouring numbers of the type at `value`, subnormals included.
FP8BENCH_HOST_DEVICE inline double half_ulp(Element type, float value) {
  const Encoding format = encoding_of(type);
  const float binade = larger(binade_of(value), power_of_two(format.min_exponent));
  return static_cast<double>(binade) * power_of_two(-format.fraction_bits - 1);
}

// Equal bits, or both NaN.
FP8BENCH_HOST_DEVICE inline bool identical(float a, float b) {
  return bits_of(a) == bits_of(b) || (std::isnan(a) && std::isnan(b));
}

}  // namespace fp8bench
