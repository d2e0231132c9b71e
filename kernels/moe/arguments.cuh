// What the one-launch layer is passed, and how its blocks are made up.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/grouped/hopper/gating.cuh"
#include "kernels/grouped/hopper/gemm.cuh"
#include "kernels/grouped/hopper/shared_layout.hpp"
#include "kernels/moe/mail.cuh"
#include "kernels/moe/plan.hpp"

namespace fp8bench::moe {

using hopper::Seat;
using hopper::grouped::Gemm;
using hopper::grouped::Tile;
using std::uint32_t;

// What a block needs first lies at the start, since each line of the constant cache is a miss.
struct Arguments {
  unsigned* workspace;
  Divisor by_top_k;
  CombineBuffers layer;
  CombineProblem combine;
  int picks;
  int capacity;
  Plan plan;
  bool accumulates;  // in the tensor core, over a whole run of K
  bool hidden_by_row;
  bool hidden_is_static;
  const std::uint16_t* wide_tokens;
  int64_t wide_stride;
  quantizer::ScaleRule rule;  // of the tokens
  Gemm gemms[2];              // the first has the tokens as its x
  hopper::grouped::Gating gating;

  [[nodiscard]] __device__ int top_k() const { return combine.routing.top_k; }
  [[nodiscard]] __device__ uint32_t* hidden_mail(int turn, int row) const {
    return workspace + (plan.hidden + turn * plan.hidden_words + row * plan.hidden_row_words);
  }
};

// Two math warpgroups take 64 rows of w each. They also do all that lies around the products.
inline constexpr int kMathThreads = kBoxColumns / kWgmmaRows * kWarpgroupThreads;
inline constexpr int kMathWarps = kMathThreads / 32;
inline constexpr int kThreads = kMathThreads + 32;

inline constexpr int kMathBarrier = 1;

__device__ inline void sync_math() { ptx::sync_threads(kMathBarrier, kMathThreads); }

// What the kernel is compiled for.
template <bool kScaledOf, WideType kWideOf>
struct Kind {
  static constexpr bool kScaled = kScaledOf;  // by blocks
  static constexpr WideType kWide = kWideOf;
};

// The ring's stages hold w alone. In front of them lie the rows of x for as many K blocks as fit.
struct Stages : hopper::grouped::Layout<0, kBoxColumns, 10> {
  static constexpr int kXRows = 256;  // of a K block each
  static constexpr int kOffset = kXRows * kTileK;
};

using Ring = hopper::Ring<Stages>;

}  // namespace fp8bench::moe
