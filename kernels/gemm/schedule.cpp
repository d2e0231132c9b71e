#include "kernels/gemm/schedule.hpp"

namespace fp8bench {
namespace {

constexpr int kReservedBytesPerBlock = 1024;  // of shared memory, by the driver
constexpr int kMinStages = 3;
constexpr int kSmsPerGroup = 16;

// What the H100's memory can deliver to an SM while a block sets itself up. More only holds up the ring's own
// loads.
constexpr int kHeadBytesPerSm = 46 << 10;

// Consecutive blocks go to one group of SMs, whose requests for the same data merge. Of the bands that keep
// both SMs of a pair on one column, this one leaves the busiest group the fewest rows of x and w to fetch.
int band_for_groups(const TileShape& tile, int rows) {
  const auto fetched = [&](int height) { return height * tile.m + kSmsPerGroup * tile.n / height; };
  const auto busiest = [&](int band) { return std::max(fetched(band), fetched((rows - 1) % band + 1)); };
  int best = std::min(rows, kSmsPerGroup);
  for (int band = (best - 1) / 2 * 2; band > 0; band -= 2) {
    if (busiest(band) < busiest(best)) best = band;
  }
  return best;
}

// Blocks that start early take SMs as those fall free, and so lose their groups. Over a long K, that costs
// small tiles more than the early start gains. Narrow ones read little of w, and gain on an H200; on slower
// memory, their early start is untested.
bool needs_neighbours(const TileShape& tile, int k_blocks, const DeviceLimits& device) {
  if (tile.n < 64 && memory_speed(device) > 1.25) return false;
  return tile.m * tile.n <= 128 * 80 && k_blocks > 48;
}

// Each band reads all of w. A low one is best where w stays in L2 meanwhile, which holds shared data twice,
// and a high one where its x is small. Otherwise the tiles in work at one time should be about square.
int band_for_l2(const Product& problem, int tile_rows, const DeviceLimits& device) {
  constexpr int kLow = 512, kSquare = 2048, kHigh = 4096;
  const int64_t low_bytes =
      (problem.n() + kLow) * problem.k_bytes() + kLow * problem.n() * bytes_of(problem.out.type);
  if (low_bytes <= device.l2_bytes / 2) return kLow / tile_rows;
  return (kHigh * problem.k_bytes() <= device.l2_bytes / 8 ? kHigh : kSquare) / tile_rows;
}

bool streams_w(const TileShape& tile, const Product& problem) { return problem.m() <= tile.m; }

// `blocks` share an SM. Faster memory makes room only for the first unit of a K split, whose cluster is slow
// to start. On an H200, any more slows a lone launch by up to 10%.
int head_bytes(const TileShape& tile, int blocks, int splits, const Product& problem,
               const DeviceLimits& device) {
  const int unit_bytes_per_sm = blocks * tile.n * kHeadUnitBytes;
  if (blocks > 1 && unit_bytes_per_sm > kHeadBytesPerSm * (splits > 1 ? memory_speed(device) : 1)) return 0;
  // A batch's rows may be shorter than a unit, which then brings their neighbours too.
  if (problem.x.batches > 1 && problem.k_bytes() < 2 * kHeadUnitBytes) return kHeadUnitBytes;
  const int units = streams_w(tile, problem) && 2 * unit_bytes_per_sm <= kHeadBytesPerSm ? 2 : 1;
  return static_cast<int>(std::min<int64_t>(units, problem.k_bytes() / splits / 2 / kHeadUnitBytes)) *
         kHeadUnitBytes;
}

}  // namespace

double memory_speed(const DeviceLimits& device) {
  return device.peak_memory_gbps > 0 ? device.peak_memory_gbps / DeviceLimits{}.peak_memory_gbps : 1;
}

int usable_sms(int cluster_blocks, const DeviceLimits& device) {
  if (cluster_blocks <= 2) return device.sm_count;
  const int grouped = device.sm_count - device.sm_count / 11;
  return std::max(grouped * (kSmsPerGroup / cluster_blocks * cluster_blocks) / kSmsPerGroup, 1);
}

int blocks_per_batch(int64_t tiles, int resident, int64_t batches) {
  return static_cast<int>(std::min(tiles, std::max<int64_t>(resident / batches, 1)));
}

Schedule schedule_for(const GemmVariant& variant, const Product& problem, const DeviceLimits& device) {
  const TileShape& tile = kTileShapes[variant.shape_index];
  const Promotion promotion = promotion_of(problem);
  const int splits = variant.arithmetic.k_splits;
  const int rows = static_cast<int>(ceil_div(problem.m(), tile.m * variant.cluster_m));
  const int columns = static_cast<int>(ceil_div(problem.n(), tile.n));
  const int k_blocks = static_cast<int>(ceil_div(problem.k_blocks(), splits));
  const int64_t batches = problem.x.batches;
  const int64_t tiles = int64_t{rows} * columns * variant.cluster_m * splits;  // of a batch
  const int sms = usable_sms(splits, device);
  const auto tiles_per_sm = static_cast<int>(
      tile.swapped() ? ceil_div(batches * tiles, sms)
                     : ceil_div(tiles, blocks_per_batch(tiles, sms, batches)) * ceil_div(batches, sms));
  const bool one_tile = tile.swapped() || (tiles_per_sm == 1 && !tile.pingpong());

  // Low-latency blocks should all be resident at once.
  const int blocks_per_sm = std::min(tiles_per_sm, tile.max_blocks_per_sm(promotion, batches > 1));
  const int room = device.shared_bytes_per_sm / blocks_per_sm - kReservedBytesPerBlock;
  const auto layout = [&](int stages) {
    return shared_layout(tile, promotion, stages, one_tile, splits, problem.adds);
  };
  int stages = Stage{tile, promotion}.max_stages();
  while (stages > kMinStages && layout(stages).bytes > room) --stages;
  if (one_tile) stages = std::min(stages, std::max(k_blocks, 2));

  const bool stream_w = streams_w(tile, problem);
  const int band = tiles_per_sm == 1 && variant.cluster_m == 1
                       ? band_for_groups(tile, rows)
                       : band_for_l2(problem, tile.m * variant.cluster_m, device);
  return {
      .shared = layout(stages),
      .order = {rows, columns, std::min(rows, band)},
      .tiles_per_sm = tiles_per_sm,
      .strip_interval = std::max(1, k_blocks / 4),
      .head_bytes = head_bytes(tile, blocks_per_sm, splits, problem, device),
      .stream_w = stream_w,
      .stream_out = problem.out.size() * bytes_of(problem.out.type) > device.l2_bytes,
      .in_pairs = stages >= (stream_w ? 1 : 2) * kMinStagesForPairs,
      .starts_early = stream_w || tiles_per_sm > 1 || splits > 1 || !needs_neighbours(tile, k_blocks, device),
  };
}

}  // namespace fp8bench
