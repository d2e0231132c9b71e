#include "kernels/gemm/schedule.hpp"

namespace fp8bench {
namespace {

constexpr int kReservedBytesPerBlock = 1024;  // of shared memory, by the driver
constexpr int kMinStages = 3;
constexpr int kMaxStages = 24;
// Over a short run of K, a ring this deep is enough, and the room for the next launch's block is worth more.
// Over a long one it is not: two blocks of one launch may come to share an SM, and then hold up the rest.
constexpr int kAmpleStages = 10;
constexpr int kShortRunBlocks = 32;
// A band of this many rows of x makes the tiles in work at one time about square.
constexpr int kBandRows = 2048;

// What memory can deliver to an SM while a block sets itself up. More than this, or than half of the block's
// weights, or any where blocks share an SM, only holds up the ring's own loads.
constexpr int kHeadBytesPerSm = 64 << 10;

// A cluster lies within one group of 16 or 18 SMs, so large ones leave some over: an H100 takes 120 of its
// 132.
int usable_sms(int cluster_blocks, const DeviceLimits& device) {
  return cluster_blocks > 2 ? device.sm_count - device.sm_count / 11 : device.sm_count;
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
  const int64_t tiles = int64_t{rows} * columns * variant.cluster_m * splits;
  const int sms = usable_sms(splits, device);
  const auto tiles_per_sm = static_cast<int>(ceil_div(tiles, sms));
  const bool one_tile = tile.swapped() || (tiles_per_sm == 1 && !tile.pingpong());

  const auto stages_for = [&](int blocks_per_sm) {
    const int bytes =
        device.shared_bytes_per_sm / std::min(blocks_per_sm, kMaxBlocksPerSm) - kReservedBytesPerBlock;
    int stages = kMaxStages;
    while (stages > kMinStages && shared_layout(tile, promotion, stages, one_tile).bytes > bytes) --stages;
    return stages;
  };
  // Low-latency blocks should all be resident at once. A deep ring pays while it fills under the previous
  // kernel; without that, a shallower one gets its first stages sooner.
  int stages = stages_for(tile.swapped() ? tiles_per_sm : 1);
  const int shallower = stages_for(tiles_per_sm + 1);
  const bool ample = shallower >= kAmpleStages && k_blocks <= kShortRunBlocks;
  if (tile.swapped() && (!dependent_launch || ample)) stages = shallower;
  if (one_tile) stages = std::min(stages, std::max(k_blocks, 2));
  const SharedLayout shared = shared_layout(tile, promotion, stages, one_tile);
  const int resident =
      tile.moves_registers() ? 1 : device.shared_bytes_per_sm / (shared.bytes + kReservedBytesPerBlock);
  const bool stream_w = problem.m <= tile.m;
  const auto head_bytes =
      static_cast<int>(std::min<int64_t>({kMaxHeadBytes, kHeadBytesPerSm / tile.n, problem.k / splits / 2}));
  return {
      .shared = shared,
      .order = {rows, columns, std::min(rows, kBandRows / (tile.m * variant.cluster_m))},
      .tiles_per_sm = tiles_per_sm,
      .leaves_room = 2 * tiles <= int64_t{sms} * std::min(resident, kMaxBlocksPerSm),
      .strip_interval = std::max(1, k_blocks / 4),
      .stream_w = stream_w,
      .head_bytes =
          stream_w && tile.swapped() && tiles_per_sm == 1 ? head_bytes / kHeadUnitBytes * kHeadUnitBytes : 0,
  };
}

}  // namespace fp8bench
