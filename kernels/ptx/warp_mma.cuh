// Matrix products by one warp (PTX ISA, "Matrix Fragments for mma.m16n8k32" and "ldmatrix").
#pragma once

#include <cstdint>

#include "kernels/formats.hpp"
#include "kernels/ptx/convert.cuh"

namespace fp8bench::ptx {

// sm_90 and sm_100 have no FP8 mma. They multiply in fp16, whose sums keep all of fp32's bits.
#if __CUDA_ARCH__ / 100 == 9 || __CUDA_ARCH__ / 100 == 10
inline constexpr bool kMmaSumsInFp32 = true;
#else
inline constexpr bool kMmaSumsInFp32 = false;
#endif

// Loads four matrices of 8 rows by 16 bytes. Lane 8i + r gives the shared address of row r of matrix i.
__device__ inline void load_four_matrices(std::uint32_t (&to)[4], std::uint32_t row_address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(row_address)
               : "memory");
}

// Two of a fragment register's four values, as fp16.
template <Fp8Format kFormat>
__device__ std::uint32_t half_of(std::uint32_t four, int half) {
  const std::uint16_t pair = split(four, half);
  return kFormat == Fp8Format::e4m3 ? e4m3x2_to_fp16x2(pair) : e5m2x2_to_fp16x2(pair);
}

// sum[16, 8] += a[16, 32] * b[8, 32]^T, as two fp16 products. Each conversion is shared by all the calls that
// use its register.
template <Fp8Format kA, Fp8Format kB>
__device__ void mma_as_fp16(float (&sum)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                            std::uint32_t b1) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(half_of<kA>(a[0], half)), "r"(half_of<kA>(a[1], half)), "r"(half_of<kA>(a[2], half)),
          "r"(half_of<kA>(a[3], half)), "r"(half_of<kB>(b0, half)), "r"(half_of<kB>(b1, half)));
  }
}

// The same, with the instruction for FP8.
template <Fp8Format kA, Fp8Format kB>
__device__ void mma_as_fp8(float (&sum)[4], const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1) {
#define FP8BENCH_MMA(types)                                                           \
  asm volatile("mma.sync.aligned.m16n8k32.row.col.f32." types                         \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])               \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (kA == Fp8Format::e4m3 && kB == Fp8Format::e4m3) {
    FP8BENCH_MMA("e4m3.e4m3");
  } else if constexpr (kA == Fp8Format::e4m3) {
    FP8BENCH_MMA("e4m3.e5m2");
  } else if constexpr (kB == Fp8Format::e4m3) {
    FP8BENCH_MMA("e5m2.e4m3");
  } else {
    FP8BENCH_MMA("e5m2.e5m2");
  }
#undef FP8BENCH_MMA
}

// Where a GPU has no instruction for FP8, the assembler would put the same two fp16 products in its place,
// but with four more additions.
template <Fp8Format kA, Fp8Format kB>
__device__ void mma_m16n8k32(float (&sum)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                             std::uint32_t b1) {
  kMmaSumsInFp32 ? mma_as_fp16<kA, kB>(sum, a, b0, b1) : mma_as_fp8<kA, kB>(sum, a, b0, b1);
}

}  // namespace fp8bench::ptx
