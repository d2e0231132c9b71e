// A block computes one tile over one run of K with mma.sync. Every warp both loads and multiplies.
// K blocks pass through a ring of stages, with one barrier each: past it, this K block has arrived for
// all threads and all have left the previous one, whose stage is then refilled.
// Where two blocks fit on an SM, each multiplies while the other waits or writes its tile.
#include <algorithm>

#include "kernels/enqueue.cuh"
#include "kernels/gemm/portable/epilogue.cuh"
#include "kernels/gemm/portable/expert_rows.cuh"
#include "kernels/gemm/portable/loader.cuh"
#include "kernels/gemm/portable/split.cuh"
#include "kernels/gemm/portable/sums.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace fp8bench {
namespace portable {
namespace {

template <class Shape>
__device__ Corner corner_of_block(const Arguments& arguments) {
  const unsigned position = blockIdx.x + arguments.buffers.probe.rotation;
  const TileIndex tile =
      arguments.order.at(static_cast<int>(position < gridDim.x ? position : position - gridDim.x));
  Corner corner = Shape::kFlat || arguments.experts == 0
                      ? Corner{.m = int64_t{tile.row} * Shape::kM, .m_end = arguments.problem.m()}
                      : expert_rows(arguments, tile.row);
  corner.n = int64_t{tile.column} * Shape::kN;
  return corner;
}

// Leaves the tile's sums in shared memory. The loader is kStages - 1 blocks ahead.
template <class Shape, bool kRowsOfW, class Sums>
__device__ void sum_tile(Sums&& sums, int k_blocks, Loader<Shape, kRowsOfW>& loader, Shared<Shape>& shared) {
  int reading = 0;
  int refilling = Shape::kStages - 1;
#pragma unroll 1
  for (int k_block = 0; k_block < k_blocks; ++k_block) {
    ptx::wait_for_copies<Shape::kStages - 2>();
    __syncthreads();
    loader.load_next(shared.stages[refilling]);
    sums.add(shared.stages[reading]);
    refilling = reading;
    reading = reading + 1 == Shape::kStages ? 0 : reading + 1;
  }
  __syncthreads();
  share_sums(shared, sums);
  __syncthreads();
}

// Picks the way of summing a run of `length` elements of K.
template <Fp8Format kX, Fp8Format kW, class Shape, bool kRowsOfW>
__device__ void sum_run(const Arguments& arguments, int rows, int length, Loader<Shape, kRowsOfW>& loader,
                        Shared<Shape>& shared) {
  const int k_blocks = ceil_div(length, kTileK);
  if constexpr (kRowsOfW) {
    if (arguments.problem.is_mx()) {
      sum_tile(MxSums<Shape, kX, kW>{{}, rows, ceil_div(length, kMxGroup)}, k_blocks, loader, shared);
    } else {
      sum_tile(PromotedSums<Shape, kX, kW, true>{{}, rows}, k_blocks, loader, shared);
    }
  } else if (Shape::kFlat || !ptx::kMmaSumsInFp32 || arguments.promotes) {
    sum_tile(PromotedSums<Shape, kX, kW>{{}, rows}, k_blocks, loader, shared);
  } else {
    sum_tile(RunningSums<Shape, kX, kW>{}, k_blocks, loader, shared);
  }
}

// Scales for each row of w have kernels of their own, since their addresses would cost the others registers.
template <class Shape, bool kRowsOfW, Fp8Format kX, Fp8Format kW>
__global__ __launch_bounds__(Shape::kThreads) void mma_sync_gemm(const Arguments arguments) {
  static_assert(sizeof(Shared<Shape>) == Shape::kSharedBytes);
  extern __shared__ __align__(128) std::uint8_t dynamic_shared[];
  auto& shared = *reinterpret_cast<Shared<Shape>*>(dynamic_shared);
  ptx::wait_for_previous_kernel();
  ptx::let_next_kernel_start();

  const Corner corner = corner_of_block<Shape>(arguments);
  if (corner.m >= corner.m_end) return;
  const Product& problem = arguments.problem;
  const auto k_of_run = [&](unsigned run) {
    const int k_block = k_split_begin(static_cast<int>(problem.k_blocks()), static_cast<int>(gridDim.y),
                                      static_cast<int>(run));
    return static_cast<int>(min(int64_t{k_block} * kTileK, problem.k()));
  };
  const int k_begin = Shape::kFlat ? k_of_run(blockIdx.y) : 0;
  const int k_end = Shape::kFlat ? k_of_run(blockIdx.y + 1) : static_cast<int>(problem.k());
  Loader<Shape, kRowsOfW> loader(arguments, corner, k_begin, k_end, shared);
#pragma unroll 1
  for (int k_block = 0; k_block < Shape::kStages - 1; ++k_block) loader.load_next(shared.stages[k_block]);

  const auto rows = static_cast<int>(min(corner.m_end - corner.m, int64_t{Shape::kM}));
  if constexpr (Shape::kFlat) {
    const TileWriter<Shape> writer(arguments, corner);  // it has the registers to load its scales early
    sum_run<kX, kW>(arguments, rows, k_end - k_begin, loader, shared);
    if (gridDim.y > 1 && !add_runs(arguments, rows, shared)) return;
    writer.write(shared);
  } else {
    sum_run<kX, kW>(arguments, rows, k_end - k_begin, loader, shared);
    TileWriter<Shape>(arguments, corner).write(shared);
  }
  if (threadIdx.x == 0) apply_probe<Shape>(arguments, corner);
}

using Kernel = void (*)(Arguments);

template <class Shape, bool kRowsOfW>
Kernel kernel_for_formats(const Product& problem) {
  using enum Fp8Format;
  const bool w_wide = problem.w.type == Element::e5m2;
  if (problem.x.type == Element::e5m2)
    return w_wide ? mma_sync_gemm<Shape, kRowsOfW, e5m2, e5m2> : mma_sync_gemm<Shape, kRowsOfW, e5m2, e4m3>;
  return w_wide ? mma_sync_gemm<Shape, kRowsOfW, e4m3, e5m2> : mma_sync_gemm<Shape, kRowsOfW, e4m3, e4m3>;
}

template <class Shape>
Kernel kernel_for(const Product& problem) {
  return problem.is_mx() || problem.w.scaling == kPerGroup ? kernel_for_formats<Shape, true>(problem)
                                                           : kernel_for_formats<Shape, false>(problem);
}

Launch launch(int shape_index, const GemmArithmetic& arithmetic, Arguments arguments, int64_t tiles_down,
              const LaunchOptions& options) {
  constexpr std::array kKernelsFor{kernel_for<Shape<0>>, kernel_for<Shape<1>>, kernel_for<Shape<2>>};
  static_assert(kKernelsFor.size() == kPortableShapes.size());
  const PortableShape& shape = kPortableShapes[shape_index];
  const Product& problem = arguments.problem;
  if (problem.m() == 0 || problem.n() == 0) return [](cudaStream_t) {};
  constexpr int64_t kBandTiles = 8;
  arguments.order = TileOrder(static_cast<int>(tiles_down), static_cast<int>(ceil_div(problem.n(), shape.n)),
                              static_cast<int>(std::min(tiles_down, kBandTiles)));
  arguments.output = {problem, arguments.buffers};
  arguments.promotes = arithmetic.sums == Accumulate::precise;
  const int64_t tiles = arguments.order.count();
  int& rotation = arguments.buffers.probe.rotation;
  rotation = static_cast<int>((rotation % tiles + tiles) % tiles);
  if (arithmetic.k_splits > 1)
    arguments.runs =
        reinterpret_cast<float4*>(arguments.arrivals + portable_counter_bytes(tiles) / sizeof(unsigned));

  const Kernel kernel = kKernelsFor[shape_index](problem);
  const Grid grid{.blocks = dim3(static_cast<unsigned>(tiles), arithmetic.k_splits),
                  .threads = 32 * shape.warps,
                  .shared_bytes = shape.shared_bytes(),
                  .dependent = launches_dependently(options)};
  allow_shared_bytes(kernel, grid.shared_bytes);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace
}  // namespace portable

Launch portable_gemm_launch(const GemmVariant& variant, const Product& problem, const GemmBuffers& buffers,
                            const LaunchOptions& options, void* workspace) {
  return portable::launch(variant.shape_index, variant.arithmetic,
                          {.problem = problem,
                           .buffers = buffers,
                           .scales = scale_steps(problem),
                           .arrivals = static_cast<unsigned*>(workspace)},
                          ceil_div(problem.m(), variant.tile_m), options);
}

Launch portable_grouped_launch(const GroupedProblem& problem, const GroupedBuffers& buffers,
                               const LaunchOptions& options) {
  const int shape_index = large_portable_shape(options.device);
  return portable::launch(shape_index, portable_arithmetic(shape_index, problem.gemm, options.device),
                          {.problem = problem.gemm,
                           .buffers = buffers.gemm,
                           .scales = scale_steps(problem.gemm),
                           .counts = problem.has_counts ? buffers.counts : nullptr,
                           .experts = problem.experts(),
                           .layout = problem.layout},
                          portable_tiles_down(problem), options);
}

}  // namespace fp8bench
