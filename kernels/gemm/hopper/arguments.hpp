// What a Hopper kernel is passed, and how the host finds the kernel for a tile.
#pragma once

#include <cuda.h>

#include "kernels/gemm/schedule.hpp"

namespace fp8bench::hopper {

// The copy engine takes several times longer to make up a row of zeros than to fetch a real one. So the last
// box of an operand ends with the matrix, and the rest of its stage keeps what was there; those rows' sums
// are never stored.
struct OperandMaps {
  CUtensorMap whole;
  CUtensorMap last;
};

struct Arguments {
  OperandMaps x_maps;
  OperandMaps w_maps;
  CUtensorMap x_scale_map;  // block scales only
  CUtensorMap w_scale_map;
  CUtensorMap strip_map;       // the output, where `aligned_out` and it is 16 bits wide
  CUtensorMap last_strip_map;  // the same, for what is left of a tile after its whole strips
  GemmBuffers buffers;
  Schedule schedule;
  int64_t w_stride;
  int64_t out_stride;
  int m;
  int n;
  int k_blocks;
  int x_scale_bytes;  // of a stage; less than a tile's where M is
  int cluster_m;
  int k_splits;
  int split_begins[kMaxKSplits + 1];
  WideType out_type;
  WideType bias_type;
  bool x_scale_per_row;
  bool w_scale_per_row;
  bool probed;
  bool aligned_out;  // every row of the output starts and ends at a multiple of 16 bytes
};

using Kernel = void (*)(Arguments);

Kernel persistent_kernel_for(int shape_index, const GemmProblem& problem);
Kernel low_latency_kernel_for(int shape_index, const GemmProblem& problem);

}  // namespace fp8bench::hopper
