#include "kernels/gemm/schedule.hpp"

namespace fp8bench {
namespace {

constexpr int kReservedBytesPerBlock = 1024;  // of shared memory, by the driver
constexpr int kMinStages = 3;
constexpr int kMaxStages = 24;
constexpr int kMaxBlocksPerSm = 4;
// A band of this many rows of x makes the tiles in work at one time about square.
constexpr int kBandRows = 2048;

int stages_that_fit(const TileShape& tile, Promotion promotion, bool one_tile, int bytes) {
  int stages = kMaxStages;
  while (stages > kMinStages && shared_layout(tile, promotion, stages, one_tile).bytes > bytes) --stages;
  return stages;
}

}  // namespace

Schedule schedule_for(const GemmVariant& variant, const GemmProblem& problem, const DeviceLimits& device,
                      bool dependent_launch) {
  const TileShape& tile = kTileShapes[variant.shape_index];
  const Promotion promotion = promotion_of(problem);
  const int splits = variant.arithmetic.k_splits;
  const int rows = static_cast<int>(ceil_div(problem.m, tile.m * variant.cluster_m));
  const int columns = static_cast<int>(ceil_div(problem.n, tile.n));
  const int k_blocks = static_cast<int>(ceil_div(problem.k_blocks(), splits));
  const int64_t tiles_per_sm =
      ceil_div(int64_t{rows} * columns * variant.cluster_m * splits, device.sm_count);
  const bool one_tile = tile.swapped() || (tiles_per_sm == 1 && !tile.pingpong());

  // Low-latency blocks should all be resident at once. A deep ring pays while it fills under the previous
  // kernel; without that, a shallower one gets its first stages sooner.
  const int64_t blocks_per_sm =
      tile.swapped() ? std::min<int64_t>(tiles_per_sm + (dependent_launch ? 0 : 1), kMaxBlocksPerSm) : 1;
  int stages =
      stages_that_fit(tile, promotion, one_tile,
                      device.shared_bytes_per_sm / static_cast<int>(blocks_per_sm) - kReservedBytesPerBlock);
  if (one_tile) stages = std::min(stages, std::max(k_blocks, 2));
  return {
      .shared = shared_layout(tile, promotion, stages, one_tile),
      .order = {rows, columns, std::min(rows, kBandRows / (tile.m * variant.cluster_m))},
      .strip_interval = std::max(1, k_blocks / 4),
      .stream_w = problem.m <= tile.m,
  };
}

}  // namespace fp8bench
