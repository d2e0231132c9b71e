// The cost model's constants, which scripts/refit-planner.sh rewrites. Each is a positive double.
//
// They are fitted to rank the variants well, so none is a measurement by itself.
#pragma once

namespace fp8bench {

struct CostConstants {
  // How sharply the largest of a launch's limits wins, and the largest of a K block's.
  double launch_sharpness = 8.57;
  double block_sharpness = 12.9;

  // Cycles of a K block. A scale step is a run of columns that share their factors.
  double tensor_core_per_scale_step = 13.5;
  double shared_per_row_read = 0.277;
  double shared_per_row_written = 1.89;
  double fast_round_trip = 173;
  double promotion_per_part = 244;
  double promotion_per_scale_step = 9.53;
  double promotion_share_in_pairs = 0.731;
  double streaming_round_trip = 1920;
  double rereading_round_trip = 804;

  // Cycles between two tiles.
  double pingpong_change = 13;
  double fast_change = 501;
  double promoting_change = 379;
  double changed_outputs_per_cycle = 17.9;
  double lone_warpgroup_change = 893;
  double partial_strip_change = 336;
  double unheld_strips_change = 453;

  // Memory's rate on the H100, what one SM can take of it, and the shares that are added to its time.
  double memory_gbps = 3800;
  double sm_gbps = 72.6;
  double rereading_w = 0.26;
  double uneven_sms = 0.587;
  double uneven_pairs = 0.214;

  // Times memory's lead over the H100's: what idle SMs add to its time, and how much sooner streamed weights
  // let the next tile begin.
  double lead_needs_sms = 1.15;
  double lead_hides_change = 1.88;

  // L2's rate, and that where the blocks that read the same data lie in different clusters, or have
  // swapped tiles.
  double l2_gbps = 54300;
  double split_l2_gbps = 6420;

  // Microseconds before the first K block.
  double swapped_start = 0.586;
  double further_block_start = 0.538;
  double further_round_start = 2;
  double persistent_start = 0.0527;
  double multicast_start = 1.96;
  double rereading_start = 0.645;
  double crowding = 0.249;

  // After the last one.
  double reduced_outputs_per_us = 6610;
  double sm_outputs_per_cycle = 14;
  double gpu_outputs_per_ns = 1210;
  double unused_outputs_per_us = 2370;

  // Energy, in cycles of an SM's share of the power.
  double energy_per_tensor_cycle = 3.19;
  double promotion_energy_per_tensor_cycle = 0.119;
  double energy_per_shared_row = 0.21;
  double energy_per_l2_row = 0.765;

  // The time grows as the excess of power, raised to this.
  double throttling = 0.17;
};

}  // namespace fp8bench
