#include <cuda_runtime.h>

#include <algorithm>

#include "bench/device/cuda/probes.hpp"
#include "kernels/cuda_check.hpp"
#include "kernels/ptx/special_registers.cuh"

namespace fp8bench {
namespace {

constexpr int kThreads = 256;

unsigned blocks_for(int64_t items, int64_t most) {
  const int64_t blocks = ceil_div(items, 4 * kThreads);
  return static_cast<unsigned>(blocks < 1 ? 1 : blocks > most ? most : blocks);
}

__device__ int64_t first_item() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ int64_t item_step() { return int64_t{gridDim.x} * kThreads; }

__device__ void add_over_warp(std::uint64_t value, std::uint64_t* total) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0 && value != 0) atomicAdd(reinterpret_cast<unsigned long long*>(total), value);
}

// SplitMix64's finalizer. It is one-to-one, so a change to any one word always changes a digest.
__device__ std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  return bits ^ bits >> 31;
}

__global__ void vigil_kernel(Vigil* vigil, std::uint64_t ns, std::uint64_t gap_ns) {
  const std::uint64_t first_ns = ptx::timer_ns();
  const auto first_cycle = clock64();
  std::uint64_t last_ns = first_ns;
  bool gap = false;
  while (!gap && last_ns - first_ns < ns) {
    const std::uint64_t now_ns = ptx::timer_ns();
    gap = now_ns - last_ns >= gap_ns;
    last_ns = now_ns;
  }
  *vigil = {static_cast<std::uint64_t>(clock64() - first_cycle), last_ns - first_ns, gap};
}

__global__ void stamp_kernel(ClockStamp* stamp) {
  if (ptx::sm_id() != 0) return;
  const std::uint64_t ns = ptx::timer_ns();
  *stamp = {static_cast<std::uint64_t>(clock64()), ns};
}

__global__ void digest_kernel(const std::uint8_t* base, Region region, std::uint64_t* digests) {
  const auto* words =
      reinterpret_cast<const ulonglong2*>(base + region.offset + blockIdx.y * region.stride_bytes);
  std::uint64_t sum = 0;
#pragma unroll 4
  for (int64_t index = first_item(); index < region.row_bytes / 16; index += item_step()) {
    const ulonglong2 word = words[index];
    sum += mix(mix(word.x + static_cast<std::uint64_t>(index) * 0x9E3779B97F4A7C15U) + word.y);
  }
  add_over_warp(sum, &digests[blockIdx.y]);
}

__global__ void count_kernel(const std::uint8_t* base, Region region, int expected, std::uint64_t* count) {
  std::uint64_t others = 0;
  for (int64_t index = first_item(); index < region.rows * region.row_bytes; index += item_step()) {
    const int64_t row = index / region.row_bytes;
    others += base[region.offset + row * region.stride_bytes + index % region.row_bytes] != expected ? 1 : 0;
  }
  add_over_warp(others, count);
}

}  // namespace

void stamp_clock(ClockStamp* stamp, int sm_count, cudaStream_t stream) {
  stamp_kernel<<<2 * sm_count, 1, 0, stream>>>(stamp);
  cuda_check(cudaGetLastError(), "reading the SM clock");
}

void keep_vigil(Vigil* vigil, std::uint64_t ns, std::uint64_t gap_ns, cudaStream_t stream) {
  vigil_kernel<<<1, 1, 0, stream>>>(vigil, ns, gap_ns);
  cuda_check(cudaGetLastError(), "watching the GPU's timer");
}

void add_row_digests(const std::uint8_t* base, const Region& region, std::uint64_t* digests,
                     cudaStream_t stream) {
  const dim3 grid(blocks_for(region.row_bytes / 16, ceil_div(1024, region.rows)),
                  static_cast<unsigned>(region.rows));
  digest_kernel<<<grid, kThreads, 0, stream>>>(base, region, digests);
  cuda_check(cudaGetLastError(), "hashing GPU memory");
}

void count_other_bytes(const std::uint8_t* base, const Region& region, int expected, std::uint64_t* count) {
  count_kernel<<<blocks_for(region.rows * region.row_bytes, 1024), kThreads>>>(base, region, expected, count);
  cuda_check(cudaGetLastError(), "checking guard bytes");
}

}  // namespace fp8bench
