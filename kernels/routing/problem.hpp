// What a mixture of experts does around its GEMMs: tokens go to their experts' rows, and results come back.
#pragma once

#include <algorithm>

#include "kernels/grouped/problem.hpp"

namespace fp8bench {

inline constexpr int kMaxTopK = 64;
inline constexpr std::int32_t kElsewhere = -1;  // the place of a pick whose expert is another GPU's

// A token's picks are different experts. Ids outside 0 to `experts` - 1 are other GPUs'.
struct RoutingProblem {
  int64_t tokens = 0;
  int top_k = 1;
  int experts = 1;

  [[nodiscard]] constexpr int64_t picks() const { return tokens * top_k; }
  // The rows that any routing fits in. Picks that would lie past them get no place.
  [[nodiscard]] constexpr int64_t capacity() const { return tokens * std::min(top_k, experts); }
};

// Sorts the picks by expert, keeping their order, and copies each token's FP8 values and scales to its rows.
struct DispatchProblem {
  RoutingProblem routing;
  QuantizeProblem tokens;     // by tensor, row or group. The rows have the same stride and alignment.
  Strides row_scale_strides;  // a tensor scale is copied once
  bool quantizes = false;     // the tokens are read wide, and their own scales are not written
  // If not, only scales go to the rows, and the GEMM gathers the tokens' FP8 values. Those are written here
  // if it quantizes.
  bool copies_values = true;
};

struct DispatchBuffers {
  const std::int32_t* ids = nullptr;  // tokens x top_k, like the next two
  const float* weights = nullptr;
  std::int32_t* places = nullptr;   // each pick's row
  std::int32_t* offsets = nullptr;  // each expert's end
  QuantizeBuffers tokens;
  std::uint8_t* rows = nullptr;
  float* row_scales = nullptr;
  float* row_weights = nullptr;
  std::int32_t* row_tokens = nullptr;
  void* workspace = nullptr;
};

// A token's results are added in fp32, from +0 in the order of its picks. So are then its experts' biases,
// each by an FMA with the router's weight, and the sum is rounded once.
struct CombineProblem {
  RoutingProblem routing;
  WideType type = WideType::bf16;
  int64_t columns = 0;
  int64_t stride = 0;               // of the results and of the output
  bool aligned = true;              // both start at a multiple of 16 bytes
  bool reads_places_early = false;  // while the previous kernel still runs
  bool bias = false;

  [[nodiscard]] constexpr WideType bias_type() const {
    return type == WideType::fp32 ? WideType::bf16 : type;
  }
};

struct CombineBuffers {
  const void* results = nullptr;
  const std::int32_t* places = nullptr;
  void* out = nullptr;
  const void* bias = nullptr;  // experts x columns, at a multiple of 16 bytes. Only it needs the next two.
  const std::int32_t* ids = nullptr;
  const float* weights = nullptr;
};

}  // namespace fp8bench
