// Memory at its limit: every thread keeps several 16-byte loads in flight, and launches overlap.
#include "kernels/ceilings.hpp"
#include "kernels/enqueue.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace fp8bench {
namespace {

constexpr int kThreads = 256;
constexpr int kLoads = 8;

// Gives the loads a use, so that the compiler keeps them.
__device__ unsigned rare_checksum;

__global__ __launch_bounds__(kThreads) void read_all(const uint4* data, int64_t count) {
  // One block that waits holds the next kernel back for all. The last to start seldom has to wait long.
  if (blockIdx.x == gridDim.x - 1) ptx::wait_for_previous_kernel();
  ptx::let_next_kernel_start();
  const int64_t first = int64_t{blockIdx.x} * kThreads * kLoads + threadIdx.x;
  unsigned bits = 0;
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    const uint4 value = __ldcs(data + min(first + load * kThreads, count - 1));
    bits ^= value.x ^ value.y ^ value.z ^ value.w;
  }
  if (bits == 0x9E3779B1U) atomicAdd(&rare_checksum, 1);
}

}  // namespace

Launch memory_read(const void* data, std::size_t bytes, const LaunchOptions& options) {
  const auto count = static_cast<int64_t>(bytes / sizeof(uint4));
  const Grid grid{.blocks = dim3(ceil_div(count, kThreads * kLoads)),
                  .threads = kThreads,
                  .dependent = launches_dependently(options)};
  return
      [=](cudaStream_t stream) { enqueue(read_all, grid, stream, static_cast<const uint4*>(data), count); };
}

}  // namespace fp8bench
