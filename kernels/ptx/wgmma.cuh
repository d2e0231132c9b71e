// Hopper's warpgroup matrix instructions on operands in shared memory (PTX ISA, "wgmma"). sm_90a only.
#pragma once

#include "kernels/formats.hpp"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/ptx/wgmma_operands.cuh"

namespace fp8bench::ptx {

// Describes rows of 128 bytes with the 128-byte swizzle, in groups of 8 rows that lie 1,024 bytes apart.
// `address_16` counts 16-byte units from the start of the block's shared memory.
__device__ inline uint64_t swizzled_operand(uint32_t address_16) {
  constexpr uint64_t kGroupStride = uint64_t{1024 / 16} << 32;
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  return kSwizzle128 | kGroupStride | address_16;
}

// In a cluster, the upper bits of a shared address hold the block's rank, which a descriptor has no room for.
__device__ inline uint32_t operand_address_16(uint32_t address) { return (address & 0x3FFFF) / 16; }

#define FP8BENCH_WGMMA_AS(width, types, options)                                                      \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; wgmma.mma_async.sync.aligned.m64n" #width types \
               " {" FP8BENCH_NAMES_##width "}, %0, %1, p, 1, 1" options "; }"                         \
               : "+l"(a), "+l"(b), "+r"(adds), FP8BENCH_SUMS_##width)

#define FP8BENCH_WGMMA(width)                                                                  \
  template <Element kA, Element kB>                                                            \
  __device__ inline void wgmma(float(&sums)[width / 2], uint64_t a, uint64_t b, int adds) {    \
    using enum Element;                                                                        \
    if constexpr (kA == e4m3 && kB == e4m3) FP8BENCH_WGMMA_AS(width, "k32.f32.e4m3.e4m3", ""); \
    if constexpr (kA == e4m3 && kB == e5m2) FP8BENCH_WGMMA_AS(width, "k32.f32.e4m3.e5m2", ""); \
    if constexpr (kA == e5m2 && kB == e4m3) FP8BENCH_WGMMA_AS(width, "k32.f32.e5m2.e4m3", ""); \
    if constexpr (kA == e5m2 && kB == e5m2) FP8BENCH_WGMMA_AS(width, "k32.f32.e5m2.e5m2", ""); \
    if constexpr (kA == bf16) FP8BENCH_WGMMA_AS(width, "k16.f32.bf16.bf16", ", 0, 0");         \
  }

// In bf16, the same 32 bytes of a row are 16 values.
// sums = a[64, 32] * b[width, 32]^T, plus their old values if `adds`. Lane l of warp v holds, for each j,
// rows 16v + l/4 (sums 4j and 4j + 1) and 8 below (4j + 2 and 4j + 3) of columns 8j + 2(l % 4) and the next.
// clang-format off
FP8BENCH_WGMMA(8) FP8BENCH_WGMMA(16) FP8BENCH_WGMMA(32) FP8BENCH_WGMMA(48) FP8BENCH_WGMMA(64)
FP8BENCH_WGMMA(80) FP8BENCH_WGMMA(96) FP8BENCH_WGMMA(112) FP8BENCH_WGMMA(120) FP8BENCH_WGMMA(128)
FP8BENCH_WGMMA(144) FP8BENCH_WGMMA(160) FP8BENCH_WGMMA(176) FP8BENCH_WGMMA(192) FP8BENCH_WGMMA(208)
FP8BENCH_WGMMA(224) FP8BENCH_WGMMA(240) FP8BENCH_WGMMA(256)

// The same for bf16, with a[64, 16] in registers. They are laid out as for `mma.sync`, and must not change
// until the instruction has been waited for.
#define FP8BENCH_WGMMA_FROM_REGISTERS(width, a0, a1, a2, a3)                                           \
  __device__ inline void wgmma(float(&sums)[width / 2], const uint32_t (&a)[4], uint64_t b) {          \
    int unused[2] = {};                                                                                \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #width "k16.f32.bf16.bf16 {" FP8BENCH_NAMES_##width \
                 "}, {%" #a0 ", %" #a1 ", %" #a2 ", %" #a3 "}, %0, 1, 1, 1, 0;"                        \
                 : "+l"(b), "+r"(unused[0]), "+r"(unused[1]), FP8BENCH_SUMS_##width                    \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));                                        \
  }
FP8BENCH_WGMMA_FROM_REGISTERS(32, 19, 20, 21, 22) FP8BENCH_WGMMA_FROM_REGISTERS(64, 35, 36, 37, 38)
FP8BENCH_WGMMA_FROM_REGISTERS(96, 51, 52, 53, 54) FP8BENCH_WGMMA_FROM_REGISTERS(128, 67, 68, 69, 70)
FP8BENCH_WGMMA_FROM_REGISTERS(192, 99, 100, 101, 102)
    // clang-format on

    // Keeps the compiler from moving uses of `sums` across this point; the instructions write them later than
    // it thinks.
    template <int kCount>
    __device__ inline void pin(float (&sums)[kCount]) {
#pragma unroll
  for (int index = 0; index < kCount; ++index) asm volatile("" : "+f"(sums[index])::"memory");
}

__device__ inline void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all but the last `kPending` committed groups.
template <int kPending>
__device__ inline void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Moves registers between a block's warpgroups ("setmaxnreg").
template <int kRegisters>
__device__ inline void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

template <int kRegisters>
__device__ inline void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

}  // namespace fp8bench::ptx
