// Where a norm or an activation rounds to the wide type.
//
// Both compute value * factor * other. In a norm these are z, 1 / rms and the weight. In an activation they
// are the gate, its sigmoid or the like, and up. Only the factor is approximate. Each kernel rounds at its
// own choice of the places below, so a result is right if any one choice gives all of it.
#pragma once

#include <cstdint>

#include "kernels/fused/problem.hpp"

namespace fp8bench {

using Roundings = std::uint16_t;

namespace place {
inline constexpr Roundings kSum = 1 << 0;        // x + residual, as the value
inline constexpr Roundings kSumInMean = 1 << 1;  // and as it goes into the mean square
inline constexpr Roundings kArgument =
    1 << 2;                                 // the squares, their mean and its sum with epsilon; or 1.702 gate
inline constexpr Roundings kRoot = 1 << 3;  // the rms, by which the kernel divides
inline constexpr Roundings kFactor = 1 << 4;
inline constexpr Roundings kOther = 1 << 5;  // 1 + weight, or up + 1
inline constexpr Roundings kValueTimesFactor = 1 << 6;
inline constexpr Roundings kValueTimesOther = 1 << 7;  // in a kernel that multiplies these two first
inline constexpr Roundings kResult = 1 << 8;
// No rounding, but as coarse: the factor comes from the GPU's tanh instruction, which has 11 bits.
inline constexpr Roundings kQuickTanh = 1 << 9;
inline constexpr Roundings kEnd = 1 << 10;
}  // namespace place

constexpr Roundings roundings_of(Rounding named) {
  using namespace place;
  if (named == Rounding::each) return kSum | kSumInMean | kValueTimesFactor | kResult;
  return named == Rounding::result ? kResult : 0;
}

}  // namespace fp8bench
