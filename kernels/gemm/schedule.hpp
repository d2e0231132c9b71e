// Everything about a launch of a Hopper kernel that does not change its result.
#pragma once

#include "kernels/gemm/shared_layout.hpp"
#include "kernels/gemm/tile_order.hpp"

namespace fp8bench {

inline constexpr int kMinStagesForPairs = 6;
inline constexpr int kHeadUnitBytes = 256;

struct Schedule {
  SharedLayout shared;
  TileOrder order;         // of whole clusters
  int tiles_per_sm = 0;    // on the busiest
  int strip_interval = 1;  // K blocks of the next tile between two strips of output
  int head_bytes = 0;     // of each of a block's rows of w, that it asks L2 for before all else; 0 to 2 units
  bool stream_w = false;  // one block reads each weight once, so it should leave L2 first
  bool stream_out = false;   // so should an fp32 output and a `c` that L2 cannot hold
  bool in_pairs = false;     // two K blocks are loaded together, which memory serves faster
  bool starts_early = true;  // under dependent launch
};

// Over the H100 SXM's, and 1 where it is unknown.
double memory_speed(const DeviceLimits& device);

// A cluster lies within one group of SMs, and some groups take only pairs: an H100 has 120 of its 132 SMs for
// clusters of four.
int usable_sms(int cluster_blocks, const DeviceLimits& device);

// A persistent block stays with one batch, so the batches share out the blocks that are resident at once.
int blocks_per_batch(int64_t tiles, int resident, int64_t batches);

Schedule schedule_for(const GemmVariant& variant, const Product& problem, const DeviceLimits& device);

}  // namespace fp8bench
