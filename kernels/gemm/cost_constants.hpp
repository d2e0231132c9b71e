// The cost model's constants, which scripts/refit-planner.sh rewrites. Each is a positive double.
//
// They are fitted together, on an H100 SXM, to rank the variants well. So none is a measurement by itself.
#pragma once

namespace fp8bench {

struct CostConstants {
  // How sharply the largest of a launch's limits wins, and the largest of a K block's.
  double launch_sharpness = 2.69;
  double block_sharpness = 8.16;

  // Cycles of a K block. A scale step is a run of columns that share their factors.
  double tensor_core_per_scale_step = 15.5;
  double shared_per_row_read = 0.888;
  double shared_per_row_written = 0.769;
  double fast_round_trip = 136;
  double promotion_per_part = 217;
  double promotion_per_scale_step = 1.64;
  double promotion_share_in_pairs = 0.659;
  double streaming_round_trip = 1050;
  double rereading_round_trip = 2340;

  // Cycles between two tiles.
  double pingpong_change = 45.7;
  double fast_change = 410;
  double promoting_change = 461;
  double changed_outputs_per_cycle = 25.5;

  // Memory's rate on the H100, and the shares that are added to its time.
  double memory_gbps = 4340;
  double rereading_w = 0.244;
  double sharing_an_sm = 0.528;
  double imbalance = 0.298;

  // L2's rate, and that where the blocks that read the same data lie in different clusters.
  double l2_gbps = 54400;
  double split_l2_gbps = 9210;

  // The weight of what a last wave with few tiles loses.
  double last_wave = 2.47;

  // Microseconds before the first K block.
  double swapped_start = 1.26;
  double persistent_start = 0.539;
  double multicast_start = 0.095;
  double rereading_start = 0.278;
  double crowding = 0.177;

  // After the last one.
  double reduction_us = 0.0405;
  double reduced_outputs_per_us = 13400;
  double sm_outputs_per_cycle = 39.7;
  double gpu_outputs_per_ns = 1070;
  double unused_outputs_per_us = 4020;
};

}  // namespace fp8bench
