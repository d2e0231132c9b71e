#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/special_registers.cuh"
#include "library/cuda/late_write.hpp"

namespace fp8bench::test {
namespace {

__global__ void write_late(std::uint8_t* bytes, int count, std::uint8_t value) {
  constexpr std::uint64_t kDelayNs = 20'000'000;
  ptx::let_next_kernel_start();
  for (const std::uint64_t end_ns = ptx::timer_ns() + kDelayNs; ptx::timer_ns() < end_ns;) __nanosleep(1000);
  for (int index = static_cast<int>(threadIdx.x); index < count; index += static_cast<int>(blockDim.x))
    bytes[index] = value;
}

}  // namespace

void enqueue_late_write(std::uint8_t* bytes, int count, std::uint8_t value, cudaStream_t stream) {
  write_late<<<1, 256, 0, stream>>>(bytes, count, value);
}

}  // namespace fp8bench::test
