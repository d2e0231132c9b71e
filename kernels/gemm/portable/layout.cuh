// What the portable GEMM's loader, math and epilogue agree on: the arguments, the warps and shared memory.
#pragma once

#include <cstdint>

#include "kernels/gemm/portable/portable.hpp"
#include "kernels/gemm/tile_order.hpp"
#include "kernels/grouped/scale_steps.hpp"
#include "kernels/ptx/shared_memory.cuh"

namespace fp8bench::portable {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = 32 * kWarps;
inline constexpr int kStages = 3;

static_assert(kThreads == kPortableTileM, "a thread fetches the scale of one row");
static_assert(kPortableTileM == kScaleBlock && kPortableTileN == kScaleBlock,
              "one loader serves both operands, and a tile has one block scale of w");

struct Arguments {
  Product problem;
  GemmBuffers buffers;
  TileOrder order;
  ScaleSteps scales;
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
struct alignas(128) Stage {
  std::uint8_t x[kPortableTileM * kTileK];
  std::uint8_t w[kPortableTileN * kTileK];
  float x_scales[kPortableTileM];  // both are 1 without block scaling
  float w_scale;
};

union Shared {
  Stage stages[kStages];
  float sums[kPortableTileM][kPortableTileN + 8];  // the padding spreads a fragment's rows over the banks
};
static_assert(sizeof(Shared) <= 99 * 1024, "the most that sm_89 and sm_120 give a block");

// Where a byte of an operand lies in its stage. Each row permutes its 16-byte chunks differently, so that
// the eight rows which ldmatrix reads together fall in different banks.
__device__ inline std::uint32_t swizzled(std::uint32_t row, std::uint32_t byte) {
  return row * kTileK + (byte ^ (row % 8 * 16));
}

__device__ inline int lane() { return static_cast<int>(threadIdx.x % 32); }
__device__ inline int warp() { return static_cast<int>(threadIdx.x / 32); }

}  // namespace fp8bench::portable
