// Small kernels that report on the GPU's clock and memory. They only enqueue their work.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "bench/device/region.hpp"

namespace fp8bench {

struct alignas(16) ClockStamp {
  std::uint64_t cycles = 0;
  std::uint64_t ns = 0;
};

// Each SM counts its own cycles, so every stamp is taken on SM 0. It is left unwritten if no block ran there.
void stamp_clock(ClockStamp* stamp, int sm_count, cudaStream_t stream);

struct Vigil {
  std::uint64_t cycles = 0;
  std::uint64_t ns = 0;
  std::uint64_t gap = 0;  // a flag that leaves no padding unwritten
};

// One thread reads the GPU's timer for `ns`, or until it finds that it was stopped for `gap_ns`.
void keep_vigil(Vigil* vigil, std::uint64_t ns, std::uint64_t gap_ns, cudaStream_t stream);

// Adds to digests[r] a 64-bit hash of row r of the region, whose rows are whole, aligned 16-byte words.
void add_row_digests(const std::uint8_t* base, const Region& region, std::uint64_t* digests,
                     cudaStream_t stream = nullptr);

// Adds to `count` how many of the region's bytes are not `expected`.
void count_other_bytes(const std::uint8_t* base, const Region& region, int expected, std::uint64_t* count);

}  // namespace fp8bench
