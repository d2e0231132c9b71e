#include "bench/probe/cuda/warp_product.hpp"

#include "kernels/cuda_check.hpp"
#include "kernels/ptx/warp_mma.cuh"

namespace fp8bench {
namespace {

// A block is one warp, and computes 16 x 8 outputs.
template <Fp8Format kW>
__global__ void warp_product(GemmBuffers buffers, int n, int k, bool as_fp16) {
  const int row = static_cast<int>(blockIdx.y * 16 + threadIdx.x / 4),
            left = static_cast<int>(blockIdx.x * 8);
  const int lane = static_cast<int>(threadIdx.x);
  float sums[4] = {};
  for (int first = lane % 4 * 4; first < k; first += 32) {
    const auto word = [&](const std::uint8_t* matrix, int at_row, int half) {
      return *reinterpret_cast<const std::uint32_t*>(matrix + at_row * k + first + 16 * half);
    };
    const std::uint32_t x[] = {word(buffers.x, row, 0), word(buffers.x, row + 8, 0), word(buffers.x, row, 1),
                               word(buffers.x, row + 8, 1)};
    const std::uint32_t w[] = {word(buffers.w, left + lane / 4, 0), word(buffers.w, left + lane / 4, 1)};
    as_fp16 ? ptx::mma_as_fp16<Fp8Format::e4m3, kW>(sums, x, w[0], w[1])
            : ptx::mma_as_fp8<Fp8Format::e4m3, kW>(sums, x, w[0], w[1]);
  }
  for (int index = 0; index < 4; ++index)
    static_cast<float*>(buffers.out)[(row + index / 2 * 8) * n + left + lane % 4 * 2 + index % 2] =
        sums[index];
}

}  // namespace

void multiply_by_warps(Instruction instruction, const Product& problem, const GemmBuffers& buffers) {
  const auto kernel =
      problem.w.type == Element::e4m3 ? warp_product<Fp8Format::e4m3> : warp_product<Fp8Format::e5m2>;
  const dim3 blocks(static_cast<unsigned>(problem.n() / 8), static_cast<unsigned>(problem.m() / 16));
  kernel<<<blocks, 32>>>(buffers, static_cast<int>(problem.n()), static_cast<int>(problem.k()),
                         instruction == Instruction::warp_fp16);
  cuda_check(cudaGetLastError(), "launching the probe");
}

}  // namespace fp8bench
