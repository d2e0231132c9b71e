// What a Hopper kernel is passed, and how the host finds the kernel for a tile.
#pragma once

#include <cuda.h>

#include "kernels/gemm/output.cuh"
#include "kernels/gemm/schedule.hpp"
#include "kernels/scale_index.hpp"

namespace fp8bench::hopper {

// The copy engine takes several times longer to make up a row of zeros than to fetch a real one. So the last
// box of an operand ends with the matrix, and the rest of its stage keeps what was there; those rows' sums
// are never stored.
struct OperandMaps {
  CUtensorMap whole;
  CUtensorMap last;
};

// All that head.cuh needs. It is a kernel's first parameter, and so shares a line of the constant cache with
// what every kernel reads.
struct Head {
  const std::uint8_t* w;
  std::uint64_t stride;
  Divisor blocks_per_column;  // of tiles, at the start of the grid
  std::uint32_t rows;
  std::uint32_t bytes;
  std::uint32_t k_eighths;  // of a K block, in each split
  std::uint32_t scrap;
  std::uint16_t scrap_per_warp;
  bool evict_first;
};

// How to find an operand's MXFP8 scales.
struct MxSource {
  ScaleIndex index;
  int64_t per_batch;
  int per_k_block;
  int row_shift;
};

// What a block needs next lies together at the start, since each line of the constant cache is a miss.
struct Arguments {
  Schedule schedule;
  Divisor cluster_blocks;
  int m;
  int n;
  int k_blocks;
  int cluster_m;
  int clusters;  // in the grid
  int k_splits;
  int x_scale_bytes;  // of a stage; less than a tile's where M is
  int64_t out_stride;
  GemmBuffers buffers;
  WideType out_type;
  WideType bias_type;
  bool x_scale_per_row;
  bool w_scale_per_row;
  bool probed;
  bool general;     // the output is written through `output`, and not in packed strips
  bool by_element;  // its rows do not start and end at multiples of 16 bytes
  int split_begins[kMaxKSplits + 1];
  int w_scales_per_batch;  // of tensor and row scales
  int mx_groups;           // in a row
  Output output;
  MxSource x_mx;
  MxSource w_mx;
  OperandMaps x_maps;
  OperandMaps w_maps;
  CUtensorMap x_scale_map;  // block scales only
  CUtensorMap w_scale_map;
  CUtensorMap strip_map;       // the output, where it is packed or fp32
  CUtensorMap last_strip_map;  // the same, for what is left of a tile after its whole strips
  CUtensorMap c_map;           // for strips too, unless `by_element`
};

using Kernel = void (*)(Head, Arguments);

Kernel persistent_kernel_for(int shape_index, const Product& problem);
Kernel persistent_e5m2_kernel_for(int shape_index, const Product& problem);
Kernel low_latency_kernel_for(int shape_index, const Product& problem);

}  // namespace fp8bench::hopper
