// Transaction barriers in shared memory (PTX ISA, "mbarrier"), and barriers among warps and blocks.
#pragma once

#include "kernels/ptx/shared_memory.cuh"

namespace fp8bench::ptx {

__device__ inline void barrier_init(uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Makes initialized barriers visible to the copy engine and, after cluster_wait(), to the other blocks.
__device__ inline void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

__device__ inline void barrier_expect_bytes(uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// `barrier` may come from in_block().
__device__ inline void barrier_arrive_if(bool arrives, uint32_t barrier) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(
          barrier),
      "r"(static_cast<int>(arrives))
      : "memory");
}

// Writes to another block of the cluster, and arrives at a barrier there ("st.async").
__device__ inline void send_int4(uint32_t address, int4 value, uint32_t barrier) {
  asm volatile(
      "mbarrier.arrive.expect_tx.relaxed.cluster.shared::cluster.b64 _, [%5], 16;\n"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.s32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
          address),
      "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w), "r"(barrier)
      : "memory");
}

// The same, where the other block has been told to expect the bytes.
__device__ inline void send_float4_if(bool wanted, uint32_t address, float4 value, uint32_t barrier) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0;"
      " @p st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%1], {%2, %3, %4, %5}, [%6]; "
      "}" ::"r"(int{wanted}),
      "r"(address), "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w), "r"(barrier)
      : "memory");
}

// Whether the phase of this parity is over.
__device__ inline bool barrier_test(uint32_t barrier, uint32_t parity) {
  uint32_t over;
  asm volatile(
      "{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
      : "=r"(over)
      : "r"(barrier), "r"(parity)
      : "memory");
  return over != 0;
}

// Waits until the phase of this parity is over. A debug build traps where a release build would hang.
__device__ inline void barrier_wait(uint32_t barrier, uint32_t parity) {
#ifndef NDEBUG
  constexpr long long kPatienceCycles = 20'000'000'000;
  const long long start = clock64();
#endif
  for (uint32_t over = 0; over == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
        : "=r"(over)
        : "r"(barrier), "r"(parity)
        : "memory");
#ifndef NDEBUG
    if (over == 0 && clock64() - start > kPatienceCycles) __trap();
#endif
  }
}

// True in one lane of a converged warp. Unlike a test of the lane's number, it lets the compiler keep what
// follows in uniform registers ("elect.sync").
__device__ inline bool elect_one() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

// A barrier among some warps of the block. __syncthreads() uses id 0.
__device__ inline void sync_threads(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// The same, and says whether `value` holds in any of the threads.
__device__ inline bool any_of_threads(int id, int threads, bool value) {
  uint32_t any;
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; bar.red.or.pred p, %1, %2, p; selp.b32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"(id), "r"(threads), "r"(int{value})
               : "memory");
  return any != 0;
}

// Counts towards such a barrier without waiting at it.
__device__ inline void arrive_threads(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// It orders no memory but the barriers that were published.
__device__ inline void cluster_arrive_relaxed() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
__device__ inline void cluster_wait() { asm volatile("barrier.cluster.wait.acquire;" ::: "memory"); }

}  // namespace fp8bench::ptx
