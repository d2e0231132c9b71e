// The tensor cores at their limit: two warpgroups on each SM multiply one stage of random operands over and
// over.
#include <cuda_fp8.h>

#include "kernels/ceilings.hpp"
#include "kernels/enqueue.cuh"
#include "kernels/gemm/tiles.hpp"
#include "kernels/ptx/tma.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace fp8bench {
namespace {

constexpr int kWarpgroups = 2;
constexpr int kRows = kWarpgroups * kWgmmaRows;
constexpr int kColumns = 256;
constexpr int kOperandBytes = (kRows + kColumns) * kTileK;
constexpr int kRepeats = 1024;

// Bell-shaped values, since the power that the tensor cores draw, and so their clock, depends on the data.
__device__ std::uint8_t random_operand(unsigned index) {
  unsigned bits = (index + 1) * 0x9E3779B1U;
  bits = (bits ^ bits >> 15) * 0x85EBCA77U;
  bits ^= bits >> 13;
  const int sum_of_bytes = static_cast<int>(__dp4a(bits, 0x01010101U, 0U));
  return __nv_cvt_float_to_fp8(static_cast<float>(sum_of_bytes - 510) * 0.6F, __NV_SATFINITE, __NV_E4M3);
}

// `sink` is null; the compiler cannot know, and so keeps the work.
__global__ __launch_bounds__(kWarpgroups* kWarpgroupThreads, 1) void multiply_in_place(float* sink) {
  extern __shared__ __align__(1024) std::uint8_t shared[];
  for (unsigned index = threadIdx.x; index < kOperandBytes; index += blockDim.x)
    shared[index] = random_operand(index);
  ptx::publish_to_copy_engine();
  __syncthreads();
  const int warpgroup = __shfl_sync(~0U, static_cast<int>(threadIdx.x / kWarpgroupThreads), 0);
  const std::uint32_t start = ptx::shared_address(shared);
  const std::uint32_t a_16 = ptx::operand_address_16(start + warpgroup * kWgmmaRows * kTileK);
  const std::uint32_t b_16 = ptx::operand_address_16(start + kRows * kTileK);
  float sums[kColumns / 2];
  const auto issue = [&](bool adds) {
    ptx::pin(sums);
    ptx::wgmma_begin();
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      ptx::wgmma<Element::e4m3, Element::e4m3>(sums, ptx::swizzled_operand(a_16 + 2 * step),
                                               ptx::swizzled_operand(b_16 + 2 * step), adds || step > 0);
    }
    ptx::wgmma_commit();
  };
  issue(false);
#pragma unroll 1
  for (int repeat = 1; repeat < kRepeats; ++repeat) {
    issue(true);
    ptx::wgmma_wait<1>();
  }
  ptx::wgmma_wait<0>();
  ptx::pin(sums);
  if (sums[0] == -1.0F && sink != nullptr) *sink = sums[1];
}

}  // namespace

Launch tensor_core_load(const LaunchOptions& options, double& flop) {
  flop = 2.0 * kRows * kColumns * kTileK * kRepeats * options.device.sm_count;
  // Taking all the shared memory puts one block on each SM.
  const Grid grid{dim3(options.device.sm_count), kWarpgroups * kWarpgroupThreads,
                  options.device.shared_bytes_per_block};
  allow_shared_bytes(multiply_in_place, grid.shared_bytes);
  return [=](cudaStream_t stream) { enqueue(multiply_in_place, grid, stream, static_cast<float*>(nullptr)); };
}

}  // namespace fp8bench
