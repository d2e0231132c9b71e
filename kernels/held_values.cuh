// Keeps values in registers.
#pragma once

namespace fp8bench {

// Both return `value` to a converged warp by a way that the compiler cannot repeat. It
// then keeps it in a register, where it would otherwise work it out again in every K block and hold up the
// tensor core. The first is for a value that all lanes share; the second never becomes a uniform register.
template <class T>
__device__ T held(T value) {
  return __shfl_sync(~0U, value, 0);
}

template <class T>
__device__ T held_by_lane(T value) {
  // threadIdx.y is 0, and hides a value that all lanes share.
  return __shfl_sync(~0U, value + static_cast<T>(threadIdx.y), static_cast<int>(threadIdx.x % 32));
}

}  // namespace fp8bench
