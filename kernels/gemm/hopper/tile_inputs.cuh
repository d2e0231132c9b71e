// The scales and bias that an epilogue applies. Rows and columns past the edge repeat the last, and are never
// stored.
#pragma once

#include "kernels/gemm/hopper/arguments.cuh"
#include "kernels/wide.cuh"

namespace fp8bench::hopper {

// Apart from its conversion, so that nothing need wait for the load. Without a bias it is -0, whose addition
// changes no value, not even a zero's sign.
__device__ inline std::uint16_t load_bias_bits(const Arguments& arguments, int column) {
  if (arguments.buffers.bias == nullptr) return 0x8000;
  return static_cast<const std::uint16_t*>(arguments.buffers.bias)[min(column, arguments.n - 1)];
}

__device__ inline float bias_value(const Arguments& arguments, std::uint16_t bits) {
  return unpack_pair(arguments.bias_type, bits).x;
}

__device__ inline float load_x_scale(const Arguments& arguments, int row, int batch) {
  return arguments.buffers
      .x_scales[arguments.x_scale_per_row ? batch * arguments.m + min(row, arguments.m - 1) : 0];
}

__device__ inline float load_w_scale(const Arguments& arguments, int column, int batch) {
  const float* scales = arguments.buffers.w_scales + batch * arguments.w_scales_per_batch;
  return scales[arguments.w_scale_per_row ? min(column, arguments.n - 1) : 0];
}

}  // namespace fp8bench::hopper
