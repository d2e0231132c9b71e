// How a fused quantizer's threads cover its rows.
#pragma once

#include <string_view>

#include "kernels/fused/catalog.hpp"

namespace fp8bench::fused {

inline constexpr int kVectorElements = 8;
inline constexpr int kManyVectors = 4;
inline constexpr int kMostMeetingBlocks = 128;

// A block takes one segment of one row, or several short rows.
struct Plan {
  int vectors = 0;  // that a thread holds: 1 or kManyVectors; or 0 where it loops over its elements
  int threads = 0;  // for each of its rows
  int segments = 1;
  int rows = 1;
  bool meets = false;  // its blocks wait for each other's amax, which spares the second launch
};

// A dynamic scale for the whole tensor usually takes a second launch, which computes the values again.
constexpr bool measures_first(const QuantizeProblem& result) {
  return result.fp8.scaling.is_tensor() && !result.static_scale;
}

// Throws std::invalid_argument unless the catalog offers `variant`.
Plan plan_for(std::string_view variant, const FusedProblem& problem, const DeviceLimits& device);

}  // namespace fp8bench::fused
