// The GEMM that runs any problem on any GPU with FP8 tensor cores.
#pragma once

#include <array>
#include <string_view>

#include "kernels/grouped/problem.hpp"
#include "kernels/launch.hpp"

namespace fp8bench {

// The side of the large tiles, which grouped problems use too.
inline constexpr int kPortableTileM = 128;
inline constexpr int kPortableTileN = 128;

struct PortableShape {
  int m;
  int n;
  int warps;
  int stages;

  // Such a tile streams w, and may split K to give every SM a share.
  [[nodiscard]] constexpr bool is_flat() const { return m < kPortableTileM; }
  [[nodiscard]] constexpr int shared_bytes() const { return stages * (m + n) * (kTileK + 4); }
};

// Where an SM gets only one block of a large tile, that block has twice the warps.
inline constexpr std::array kPortableShapes{PortableShape{kPortableTileM, kPortableTileN, 4, 3},
                                            PortableShape{kPortableTileM, kPortableTileN, 8, 3},
                                            PortableShape{32, 64, 4, 5}};

// An index in kPortableShapes.
int large_portable_shape(const DeviceLimits& device);
GemmArithmetic portable_arithmetic(int shape_index, const Product& problem, const DeviceLimits& device);
// The first is called "portable", and is whichever of the others suits the problem.
std::vector<GemmVariant> portable_variants(const Product& problem, const DeviceLimits& device);
std::string_view portable_refusal(const GemmVariant& variant, const Product& problem);

// A K split's workspace has a counter for each tile, and then each run's sums.
constexpr std::size_t portable_counter_bytes(int64_t tiles) {
  return round_up(tiles * sizeof(unsigned), 256);
}

Launch portable_gemm_launch(const GemmVariant& variant, const Product& problem, const GemmBuffers& buffers,
                            const LaunchOptions& options, void* workspace);

// Rows of tiles that are enough for any counts. See expert_rows.cuh.
constexpr int64_t portable_tiles_down(const GroupedProblem& problem) {
  switch (problem.layout) {
    case ExpertLayout::packed: return problem.rows() / kPortableTileM + problem.experts();
    case ExpertLayout::masked: return ceil_div(problem.gemm.m(), kPortableTileM) * problem.experts();
    default: return ceil_div(problem.rows(), kPortableTileM);
  }
}

Launch portable_grouped_launch(const GroupedProblem& problem, const GroupedBuffers& buffers,
                               const LaunchOptions& options);

}  // namespace fp8bench
