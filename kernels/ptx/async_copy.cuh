// Copies from global to shared memory that do not pass through registers (PTX ISA, "cp.async").
#pragma once

#include <cstdint>

namespace fp8bench::ptx {

// `to` is an address in shared memory. `wanted` is a predicate, so the caller's code has no branch.
__device__ inline void copy_16_async_if(bool wanted, std::uint32_t to, const void* from) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.cg.shared.global [%1], [%2], 16; }" ::"r"(
                   int{wanted}),
               "r"(to), "l"(from)
               : "memory");
}

// Reads `source_bytes`, which are 16 or 0, and otherwise writes zeros. L2 fetches 256 bytes at a time.
__device__ inline void copy_16_or_zeros(std::uint32_t to, const void* from, int source_bytes) {
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(source_bytes)
               : "memory");
}

// Reads `source_bytes` and fills the rest of the four with zeros.
__device__ inline void copy_4_async_if(bool wanted, std::uint32_t to, const void* from,
                                       int source_bytes = 4) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.ca.shared.global [%1], [%2], 4, %3; }" ::"r"(
          int{wanted}),
      "r"(to), "l"(from), "r"(source_bytes)
      : "memory");
}

// Copies four bytes, and with them brings their 256 into L2. `prefetch` takes no evict-first policy.
__device__ inline void touch_256_async_if(bool wanted, std::uint32_t to, const void* from,
                                          std::uint64_t policy) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0;"
      " @p cp.async.ca.shared.global.L2::cache_hint.L2::256B [%1], [%2], 4, %3; }" ::"r"(int{wanted}),
      "r"(to), "l"(from), "l"(policy)
      : "memory");
}

// Arrives at a transaction barrier once this thread's copies so far have.
__device__ inline void arrive_after_copies(std::uint32_t barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

// Makes a group of this thread's copies since the last call. A group may be empty.
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Returns once all but the newest `kPendingGroups` of this thread's groups have arrived.
template <int kPendingGroups>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPendingGroups) : "memory");
}

}  // namespace fp8bench::ptx
