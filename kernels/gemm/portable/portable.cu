// A block of four warps computes one 128 x 128 tile with mma.sync. Every warp both loads and multiplies.
// K blocks pass through a ring of three stages, with one barrier each: past it, this K block has arrived for
// all threads and all have left the previous one, whose stage is then refilled.
// Where two blocks fit on an SM, each multiplies while the other waits or writes its tile.
#include <algorithm>

#include "kernels/enqueue.cuh"
#include "kernels/gemm/portable/epilogue.cuh"
#include "kernels/gemm/portable/expert_rows.cuh"
#include "kernels/gemm/portable/loader.cuh"
#include "kernels/gemm/portable/sums.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace fp8bench {
namespace portable {
namespace {

__device__ Corner corner_of_block(const Arguments& arguments) {
  const unsigned position = blockIdx.x + arguments.buffers.probe.rotation;
  const TileIndex tile =
      arguments.order.at(static_cast<int>(position < gridDim.x ? position : position - gridDim.x));
  Corner corner = arguments.experts == 0
                      ? Corner{.m = int64_t{tile.row} * kPortableTileM, .m_end = arguments.problem.m()}
                      : expert_rows(arguments, tile.row);
  corner.n = int64_t{tile.column} * kPortableTileN;
  return corner;
}

// Leaves the tile's sums in shared memory. The loader is kStages - 1 blocks ahead.
template <class Sums>
__device__ void sum_tile(Sums&& sums, int k_blocks, Loader& loader, Shared& shared) {
  int reading = 0;
  int refilling = kStages - 1;
#pragma unroll 1
  for (int k_block = 0; k_block < k_blocks; ++k_block) {
    ptx::wait_for_copies<kStages - 2>();
    __syncthreads();
    loader.load_next(shared.stages[refilling]);
    sums.add(shared.stages[reading]);
    refilling = reading;
    reading = reading + 1 == kStages ? 0 : reading + 1;
  }
  __syncthreads();
  share_sums(shared, sums);
  __syncthreads();
}

template <Fp8Format kX, Fp8Format kW>
__global__ __launch_bounds__(kThreads) void mma_sync_gemm(const Arguments arguments) {
  extern __shared__ Shared dynamic_shared[];
  Shared& shared = dynamic_shared[0];
  ptx::wait_for_previous_kernel();
  ptx::let_next_kernel_start();
  const Corner corner = corner_of_block(arguments);
  if (corner.m >= corner.m_end) return;
  Loader loader(arguments, corner, shared);

#pragma unroll 1
  for (int k_block = 0; k_block < kStages - 1; ++k_block) loader.load_next(shared.stages[k_block]);

  const Product& problem = arguments.problem;
  const auto k_blocks = static_cast<int>(problem.k_blocks());
  if (ptx::kMmaSumsInFp32 && !problem.block_scaled()) {
    sum_tile(RunningSums<kX, kW>{}, k_blocks, loader, shared);
  } else {
    const auto rows = static_cast<int>(min(corner.m_end - corner.m, int64_t{kPortableTileM}));
    sum_tile(PromotedSums<kX, kW>{{}, rows}, k_blocks, loader, shared);
  }
  write_tile(arguments, corner, shared);
  if (threadIdx.x == 0) apply_probe(arguments, corner);
}

template <Fp8Format kX>
auto kernel_for(Element w_type) {
  return w_type == Element::e4m3 ? mma_sync_gemm<kX, Fp8Format::e4m3> : mma_sync_gemm<kX, Fp8Format::e5m2>;
}

Launch launch(Arguments arguments, int64_t tiles_down, const LaunchOptions& options) {
  const Product& problem = arguments.problem;
  if (problem.m() == 0 || problem.n() == 0) return [](cudaStream_t) {};
  constexpr int64_t kBandTiles = 8;
  arguments.order =
      TileOrder(static_cast<int>(tiles_down), static_cast<int>(ceil_div(problem.n(), kPortableTileN)),
                static_cast<int>(std::min(tiles_down, kBandTiles)));
  const int64_t tiles = arguments.order.count();
  int& rotation = arguments.buffers.probe.rotation;
  rotation = static_cast<int>((rotation % tiles + tiles) % tiles);

  const auto kernel = problem.x.type == Element::e4m3 ? kernel_for<Fp8Format::e4m3>(problem.w.type)
                                                      : kernel_for<Fp8Format::e5m2>(problem.w.type);
  const Grid grid{.blocks = dim3(static_cast<unsigned>(tiles)),
                  .threads = kThreads,
                  .shared_bytes = sizeof(Shared),
                  .dependent = launches_dependently(options)};
  allow_shared_bytes(kernel, grid.shared_bytes);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace
}  // namespace portable

Launch portable_gemm_launch(const Product& problem, const GemmBuffers& buffers,
                            const LaunchOptions& options) {
  return portable::launch({.problem = problem, .buffers = buffers, .scales = scale_steps(problem)},
                          ceil_div(problem.m(), kPortableTileM), options);
}

Launch portable_grouped_launch(const GroupedProblem& problem, const GroupedBuffers& buffers,
                               const LaunchOptions& options) {
  return portable::launch({.problem = problem.gemm,
                           .buffers = buffers.gemm,
                           .scales = scale_steps(problem.gemm),
                           .counts = problem.has_counts ? buffers.counts : nullptr,
                           .experts = problem.experts(),
                           .layout = problem.layout},
                          portable_tiles_down(problem), options);
}

}  // namespace fp8bench
