// Where and when a thread runs.
#pragma once

#include <cstdint>

namespace fp8bench::ptx {

__device__ inline int sm_id() {
  int sm = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  return sm;
}

// The same on all SMs.
__device__ inline std::uint64_t timer_ns() {
  std::uint64_t ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

// The compiler keeps each call where it is.
__device__ inline int lane_id() {
  int lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  __builtin_assume(lane >= 0 && lane < 32);
  return lane;
}

}  // namespace fp8bench::ptx
