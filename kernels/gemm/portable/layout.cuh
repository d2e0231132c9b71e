// What the portable GEMM's loader, math and epilogue agree on: the arguments, the warps and shared memory.
#pragma once

#include <cstdint>

#include "kernels/gemm/output.cuh"
#include "kernels/gemm/portable/portable.hpp"
#include "kernels/gemm/tile_order.hpp"
#include "kernels/grouped/scale_steps.hpp"
#include "kernels/mx_scales.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace fp8bench::portable {

template <int kIndex>
struct Shape {
  static constexpr PortableShape kShape = kPortableShapes[kIndex];
  static constexpr int kM = kShape.m;
  static constexpr int kN = kShape.n;
  static constexpr int kWarps = kShape.warps;
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kStages = kShape.stages;
  static constexpr bool kFlat = kShape.is_flat();
  static constexpr int kSharedBytes = kShape.shared_bytes();
  static_assert(kThreads >= kM && kThreads >= kN, "a thread fetches the scales of one row at most");
  static_assert(kScaleBlock % kN == 0, "a tile has one block scale of w");
  static_assert(kSharedBytes <= 99 * 1024, "the most that sm_89 and sm_120 give a block");
};

struct Arguments {
  Product problem;
  GemmBuffers buffers;
  Output output;
  TileOrder order;
  ScaleSteps scales;
  bool promotes = true;
  // Of a K split only, whose grid has a row for each run.
  unsigned* arrivals = nullptr;
  float4* runs = nullptr;
  // Of a grouped GEMM only.
  const std::int32_t* counts = nullptr;
  int experts = 0;
  ExpertLayout layout = ExpertLayout::packed;
};

// The first row and column of a block's tile of the output.
struct Corner {
  int64_t m = 0;
  int64_t n = 0;
  int64_t m_end = 0;  // of the rows that it may reach
  int expert = 0;
};

// One K block. An operand has a 128-byte line per row; see swizzled().
template <class Shape>
struct alignas(128) Stage {
  std::uint8_t x[Shape::kM * kTileK];
  std::uint8_t w[Shape::kN * kTileK];
  // For each row: a word of MXFP8's scales, or else a block scale, which is 1 where there is none.
  float x_scales[Shape::kM];
  float w_scales[Shape::kN];  // with blocks, the first serves all
};

template <class Shape>
union Shared {
  Stage<Shape> stages[Shape::kStages];
  float sums[Shape::kM][Shape::kN + 8];  // the padding spreads a fragment's rows over the banks
};

// Where a byte of an operand lies in its stage. Each row permutes its 16-byte chunks differently, so that
// the eight rows which ldmatrix reads together fall in different banks.
__device__ inline std::uint32_t swizzled(std::uint32_t row, std::uint32_t byte) {
  return row * kTileK + (byte ^ (row % 8 * 16));
}

__device__ inline int lane() { return static_cast<int>(threadIdx.x % 32); }
__device__ inline int warp() { return static_cast<int>(threadIdx.x / 32); }

}  // namespace fp8bench::portable
