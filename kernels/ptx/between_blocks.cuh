// How the blocks of a grid see each other's writes (PTX ISA, "Memory Consistency Model").
#pragma once

#include <cstdint>

namespace fp8bench::ptx {

// Whether this is the last of `arrivals`. That one sees what the others wrote before, and what their blocks
// did before a barrier. It leaves the counter at 0.
__device__ inline bool arrives_last(unsigned* counter, unsigned arrivals) {
  unsigned before;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(counter), "r"(arrivals - 1)
               : "memory");
  return before == arrivals - 1;
}

// Whoever acquires the new count sees what this block did before a barrier.
__device__ inline void count_and_release(unsigned* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

__device__ inline unsigned load_acquiring(const unsigned* counter) {
  unsigned count;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

// Each word of these is seen whole by all blocks, and soon. They order no other memory.
__device__ inline void store_relaxed(void* to, const std::uint32_t (&words)[1]) {
  asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(to), "r"(words[0]));
}

__device__ inline void store_relaxed(void* to, const std::uint32_t (&words)[2]) {
  asm volatile("st.relaxed.gpu.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(words[0]), "r"(words[1]));
}

__device__ inline void load_relaxed(std::uint32_t (&words)[1], const void* from) {
  asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=r"(words[0]) : "l"(from));
}

__device__ inline void load_relaxed(std::uint32_t (&words)[2], const void* from) {
  asm volatile("ld.relaxed.gpu.global.v2.b32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(from));
}

__device__ inline void load_relaxed(std::uint32_t (&words)[4], const void* from) {
  asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "l"(from));
}

}  // namespace fp8bench::ptx
