// The cost model's constants, which scripts/refit-planner.sh rewrites. Each is a positive double.
//
// They are fitted together, on an H100 SXM, to rank the variants well. So none is a measurement by itself.
#pragma once

namespace fp8bench {

struct CostConstants {
  // How sharply the largest of a launch's limits wins, and the largest of a K block's.
  double launch_sharpness = 2.38;
  double block_sharpness = 6.09;

  // Cycles of a K block. A scale step is a run of columns that share their factors.
  double tensor_core_per_scale_step = 5.76;
  double shared_per_row_read = 1.05;
  double shared_per_row_written = 0.478;
  double fast_round_trip = 118;
  double promotion_per_part = 139;
  double promotion_per_column = 0.086;
  double promotion_per_scale_step = 6.74;
  double ring_round_trip = 312;

  // Cycles between two tiles.
  double swapped_change = 244;
  double swapped_change_per_output = 0.484;
  double pingpong_change = 60;
  double fast_change = 927;
  double promoting_change = 810;
  double changed_outputs_per_cycle = 44.1;

  // Memory's rate on the H100, the shares that are added to its time, and L2's rate.
  double memory_gbps = 3840;
  double rereading_w = 0.258;
  double sharing_an_sm = 0.12;
  double imbalance = 0.278;
  double l2_gbps = 23400;

  // Microseconds before the first K block.
  double swapped_start = 1.08;
  double persistent_start = 0.8;
  double swapped_start_alone = 1.52;
  double persistent_start_alone = 1.33;
  double saved_by_leaving_room = 0.493;
  double crowding = 0.308;

  // After the last one.
  double reduction_us = 1.4;
  double reduced_outputs_per_us = 16400;
  double sm_outputs_per_cycle = 14.6;
  double gpu_outputs_per_ns = 1490;
  double unused_outputs_per_us = 25700;
};

}  // namespace fp8bench
