#include "kernels/gemm/schedule.hpp"

namespace fp8bench {
namespace {

constexpr int kReservedBytesPerBlock = 1024;  // of shared memory, by the driver
constexpr int kMinStages = 3;
constexpr int kMaxStages = 24;
// A band of this many rows of x makes the tiles in work at one time about square.
constexpr int kBandRows = 2048;

int stages_that_fit(const TileShape& tile, Promotion promotion, int blocks_per_sm,
                    const DeviceLimits& device) {
  const int bytes = device.shared_bytes_per_sm / blocks_per_sm - kReservedBytesPerBlock;
  int stages = kMaxStages;
  while (stages > kMinStages && shared_layout(tile, promotion, stages).bytes > bytes) --stages;
  return stages;
}

}  // namespace

Schedule schedule_for(const GemmVariant& variant, const GemmProblem& problem, const DeviceLimits& device) {
  const TileShape& tile = kTileShapes[variant.shape_index];
  const Promotion promotion = promotion_of(problem);
  const int rows = static_cast<int>(ceil_div(problem.m, tile.m * variant.cluster_m));
  const int columns = static_cast<int>(ceil_div(problem.n, tile.n));
  const int k_blocks = static_cast<int>(ceil_div(problem.k_blocks(), variant.arithmetic.k_splits));

  int stages = stages_that_fit(tile, promotion, 1, device);
  if (tile.swapped()) {
    // All the blocks of a launch should be resident at once, with room left for those of the next.
    const int64_t blocks = int64_t{rows} * columns * variant.arithmetic.k_splits;
    const auto blocks_per_sm = static_cast<int>(std::clamp<int64_t>(ceil_div(blocks, device.sm_count), 2, 4));
    stages = std::min(stages_that_fit(tile, promotion, blocks_per_sm, device), std::max(k_blocks, 2));
  }
  return {
      .shared = shared_layout(tile, promotion, stages),
      .order = {rows, columns, std::min(rows, kBandRows / (tile.m * variant.cluster_m))},
      .handover_blocks = 8,
      .strip_interval = std::max(1, k_blocks / 4),
      .stream_w = problem.m <= tile.m,
  };
}

}  // namespace fp8bench
