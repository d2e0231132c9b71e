// Sums across the lanes of a whole warp.
#pragma once

namespace fp8bench {

// Of this lane's value and those before it.
__device__ inline int running_sum(int value) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const int before = __shfl_up_sync(~0U, value, distance);
    if (static_cast<int>(threadIdx.x % 32) >= distance) value += before;
  }
  return value;
}

}  // namespace fp8bench
