// A block of eight warps computes one 128 x 128 tile with mma.sync. Every warp both loads and multiplies.
// K blocks pass through a ring of three stages, with one barrier each: past it, this K block has arrived for
// all threads and all have left the previous one, whose stage is then refilled.
#include <algorithm>

#include "kernels/enqueue.cuh"
#include "kernels/gemm/portable/epilogue.cuh"
#include "kernels/gemm/portable/loader.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/warp_mma.cuh"

namespace fp8bench {
namespace portable {
namespace {

constexpr int kStepBytes = 32;  // of K, per mma
constexpr int kSteps = kBlockSize / kStepBytes;

__device__ Corner corner_of_block(const Arguments& arguments) {
  const TileIndex tile =
      arguments.order.at(static_cast<int>((blockIdx.x + arguments.buffers.probe.rotation) % gridDim.x));
  return {int64_t{tile.row} * kPortableTileM, int64_t{tile.column} * kPortableTileN};
}

// This warp's part of w for a whole K block. One ldmatrix gives two fragments.
using Weights = std::uint32_t[kSteps][kFragments / 2][4];

__device__ void read_weights(Weights& weights, const Stage& stage) {
  const int row = warp_first_column() + lane() / 16 * 8 + lane() % 8;
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const std::uint32_t address =
        ptx::shared_address(stage.w) + swizzled(row, step * kStepBytes + lane() / 8 % 2 * 16);
#pragma unroll
    for (int pair = 0; pair < kFragments / 2; ++pair) {
      ptx::load_four_matrices(weights[step][pair], address + pair * 16 * kBlockSize);
    }
  }
}

// Adds a K block to 16 rows of the warp's sums. The tensor core starts from zero, and its result is promoted.
template <Fp8Format kX, Fp8Format kW>
__device__ void multiply_strip(float (&sums)[kFragments][4], const Stage& stage, const Weights& weights,
                               int strip) {
  float parts[kFragments][4] = {};
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const std::uint32_t offset =
        swizzled(warp_first_row() + lane() % 16, step * kStepBytes + lane() / 16 * 16);
    std::uint32_t x[4];
    ptx::load_four_matrices(x, ptx::shared_address(stage.x) + offset + strip * 16 * kBlockSize);
#pragma unroll
    for (int j = 0; j < kFragments; ++j) {
      const std::uint32_t(&pair)[4] = weights[step][j / 2];
      ptx::mma_m16n8k32<kX, kW>(parts[j], x, pair[j % 2 * 2], pair[j % 2 * 2 + 1]);
    }
  }
  const int row = warp_first_row() + strip * 16 + lane() / 4;
  const float w_scale = stage.scales[kPortableTileM];
  const float scales[2] = {stage.scales[row] * w_scale, stage.scales[row + 8] * w_scale};
#pragma unroll
  for (int j = 0; j < kFragments; ++j) {
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[j][i] = fmaf(parts[j][i], scales[i / 2], sums[j][i]);
  }
}

template <Fp8Format kX, Fp8Format kW>
__global__ __launch_bounds__(kThreads, 1) void mma_sync_gemm(const Arguments arguments) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  const Corner corner = corner_of_block(arguments);
  Loader loader(arguments, corner, shared);
  ptx::wait_for_previous_kernel();
  ptx::let_next_kernel_start();

#pragma unroll 1
  for (int k_block = 0; k_block < kStages - 1; ++k_block) {
    loader.begin_block(shared.stages[k_block]);
    loader.end_block(shared.stages[k_block]);
  }

  Sums sums = {};
  const int k_blocks = static_cast<int>(arguments.problem.k_blocks());
  int reading = 0;
  int refilling = kStages - 1;
#pragma unroll 1
  for (int k_block = 0; k_block < k_blocks; ++k_block) {
    ptx::wait_for_copies<kStages - 2>();
    __syncthreads();
    const Stage& stage = shared.stages[reading];
    Weights weights;
    read_weights(weights, stage);
#pragma unroll
    for (int strip = 0; strip < kFragments; ++strip) {
      multiply_strip<kX, kW>(sums[strip], stage, weights, strip);
      if (strip == 0) loader.begin_block(shared.stages[refilling]);  // once the tensor cores have work
    }
    loader.end_block(shared.stages[refilling]);
    refilling = reading;
    reading = reading + 1 == kStages ? 0 : reading + 1;
  }

  __syncthreads();
  share_sums(shared, sums);
  __syncthreads();
  write_tile(arguments, corner, shared);
  if (threadIdx.x == 0) apply_probe(arguments, corner);
}

template <Fp8Format kX>
auto kernel_for(Fp8Format w_format) {
  return w_format == Fp8Format::e4m3 ? mma_sync_gemm<kX, Fp8Format::e4m3>
                                     : mma_sync_gemm<kX, Fp8Format::e5m2>;
}

}  // namespace
}  // namespace portable

Launch portable_gemm_launch(const GemmProblem& problem, const GemmBuffers& buffers,
                            const LaunchOptions& options) {
  if (problem.m == 0 || problem.n == 0) return [](cudaStream_t) {};
  constexpr int kBandTiles = 8;
  const auto tiles_down = static_cast<int>(ceil_div(problem.m, kPortableTileM));
  const auto tiles_across = static_cast<int>(ceil_div(problem.n, kPortableTileN));
  portable::Arguments arguments{problem, buffers,
                                TileOrder(tiles_down, tiles_across, std::min(tiles_down, kBandTiles))};
  const int64_t tiles = arguments.order.count();
  arguments.buffers.probe.rotation = static_cast<int>((buffers.probe.rotation % tiles + tiles) % tiles);

  const auto kernel = problem.x_format == Fp8Format::e4m3
                          ? portable::kernel_for<Fp8Format::e4m3>(problem.w_format)
                          : portable::kernel_for<Fp8Format::e5m2>(problem.w_format);
  const Grid grid{.blocks = dim3(static_cast<unsigned>(tiles)),
                  .threads = portable::kThreads,
                  .shared_bytes = sizeof(portable::Shared),
                  .dependent = launches_dependently(options)};
  allow_shared_bytes(kernel, grid.shared_bytes);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace fp8bench
