// Everything about a launch of a Hopper kernel that does not change its result.
#pragma once

#include "kernels/gemm/shared_layout.hpp"
#include "kernels/gemm/tile_order.hpp"

namespace fp8bench {

inline constexpr int kMaxBlocksPerSm = 4;
inline constexpr int kHeadUnitBytes = 256;
inline constexpr int kMaxHeadBytes = 768;

struct Schedule {
  SharedLayout shared;
  TileOrder order;           // of whole clusters
  int tiles_per_sm = 0;      // on the busiest
  bool leaves_room = false;  // for all the blocks of another such launch
  int handover_blocks = 8;   // the next kernel may start when this many K blocks are left to load
  int strip_interval = 1;    // K blocks of the next tile between two strips of output
  bool stream_w = false;     // one block reads each weight once, so it should leave L2 first
  int head_bytes = 0;        // of each of a block's rows of w, that it asks L2 for before all else
};

Schedule schedule_for(const GemmVariant& variant, const GemmProblem& problem, const DeviceLimits& device,
                      bool dependent_launch);

}  // namespace fp8bench
