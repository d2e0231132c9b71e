// Loads and stores that tell L2 how long to keep their lines (PTX ISA, "createpolicy", "ld" and "st").
#pragma once

#include <cstdint>

namespace fp8bench::ptx {

__device__ inline std::uint64_t l2_policy(bool evict_first) {
  std::uint64_t first;
  std::uint64_t normal;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
  return evict_first ? first : normal;
}

// Loads bypass L1, so they never see a line that an earlier kernel left there.
__device__ inline void load_words(std::uint32_t (&to)[4], const void* from, std::uint64_t policy) {
  asm volatile("ld.global.cg.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "l"(from), "l"(policy)
               : "memory");
}

__device__ inline void load_words(std::uint32_t (&to)[2], const void* from, std::uint64_t policy) {
  asm volatile("ld.global.cg.L2::cache_hint.v2.b32 {%0, %1}, [%2], %3;"
               : "=r"(to[0]), "=r"(to[1])
               : "l"(from), "l"(policy)
               : "memory");
}

__device__ inline void load_words(std::uint32_t (&to)[1], const void* from, std::uint64_t policy) {
  asm volatile("ld.global.cg.L2::cache_hint.b32 %0, [%1], %2;"
               : "=r"(to[0])
               : "l"(from), "l"(policy)
               : "memory");
}

__device__ inline void store_words(void* to, const std::uint32_t (&from)[4], std::uint64_t policy) {
  asm volatile("st.global.L2::cache_hint.v4.b32 [%0], {%1, %2, %3, %4}, %5;" ::"l"(to), "r"(from[0]),
               "r"(from[1]), "r"(from[2]), "r"(from[3]), "l"(policy)
               : "memory");
}

__device__ inline void store_words(void* to, const std::uint32_t (&from)[2], std::uint64_t policy) {
  asm volatile("st.global.L2::cache_hint.v2.b32 [%0], {%1, %2}, %3;" ::"l"(to), "r"(from[0]), "r"(from[1]),
               "l"(policy)
               : "memory");
}

__device__ inline void store_words(void* to, const std::uint32_t (&from)[1], std::uint64_t policy) {
  asm volatile("st.global.L2::cache_hint.b32 [%0], %1, %2;" ::"l"(to), "r"(from[0]), "l"(policy) : "memory");
}

// Brings the 32 bytes around an address to this SM.
__device__ inline void prefetch_sector(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

// Brings an address's line to L2, and to no SM.
__device__ inline void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// `wanted` is a predicate, so the caller's code has no branch.
template <int kBytes>
__device__ void store_low_bytes_if(bool wanted, void* to, std::uint32_t word) {
#define FP8BENCH_STORE_IF(type)                                                                              \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global." type " [%1], %2; }" ::"r"(int{wanted}), \
               "l"(to), "r"(word)                                                                            \
               : "memory")
  if constexpr (kBytes == 1) FP8BENCH_STORE_IF("b8");
  if constexpr (kBytes == 2) FP8BENCH_STORE_IF("b16");
  if constexpr (kBytes == 4) FP8BENCH_STORE_IF("b32");
#undef FP8BENCH_STORE_IF
}

__device__ inline void store_pair_if(bool wanted, void* to, uint2 words) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v2.b32 [%1], {%2, %3}; }" ::"r"(int{wanted}),
      "l"(to), "r"(words.x), "r"(words.y)
      : "memory");
}

__device__ inline void store_four_if(bool wanted, void* to, uint4 words) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v4.b32 [%1], {%2, %3, %4, %5}; }" ::"r"(
                   int{wanted}),
               "l"(to), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
               : "memory");
}

}  // namespace fp8bench::ptx
