#include "commands/bringup/cuda/burn_kernels.hpp"
#include "kernels/cuda_check.hpp"

namespace fp8bench::bringup {
namespace {

constexpr int kThreads = 512;
constexpr int kWordsPerLoad = 4;
constexpr std::uint16_t kNoSm = 0xFFFF;

// One block for each row.
__global__ void make_inputs(BurnKind kind, Matrix normal, std::uint8_t* fp8) {
  const int64_t row = blockIdx.x;
  for (int64_t column = threadIdx.x; column < normal.columns; column += kThreads) {
    fp8[row * normal.columns + column] = burn_input(kind, normal.at(row, column), row);
  }
}

// Two dense fp32 matrices. Their width and the tiles' are multiples of kWordsPerLoad.
struct Comparison {
  const std::uint32_t* out;
  const std::uint32_t* expected;
  int rows;
  int columns;
  int tile_m;
  int tile_n;
  int seed;
};

struct Tile {
  int row;
  int column;
  int rows;
  int columns;
};

__device__ bool thread_sees_difference(const Comparison& job, const Tile& tile) {
  const unsigned loads_per_row = tile.columns / kWordsPerLoad;
  std::uint32_t difference = 0;
#pragma unroll 4
  for (unsigned load = threadIdx.x; load < tile.rows * loads_per_row; load += kThreads) {
    const unsigned at =
        (tile.row + load / loads_per_row) * job.columns + tile.column + load % loads_per_row * kWordsPerLoad;
    const uint4 found = __ldcs(reinterpret_cast<const uint4*>(job.out + at));
    const uint4 expected = __ldcs(reinterpret_cast<const uint4*>(job.expected + at));
    difference |= (found.x ^ expected.x) | (found.y ^ expected.y);
    difference |= (found.z ^ expected.z) | (found.w ^ expected.w);
  }
  return difference != 0;
}

__device__ void record_mismatches(const Comparison& job, const Tile& tile, int slot, FirstMismatch& first,
                                  unsigned long long& mismatches) {
  unsigned long long count = 0;
  for (int element = threadIdx.x; element < tile.rows * tile.columns; element += kThreads) {
    const int row = tile.row + element / tile.columns;
    const int column = tile.column + element % tile.columns;
    const std::uint32_t found = job.out[row * job.columns + column];
    const std::uint32_t expected = job.expected[row * job.columns + column];
    if (found == expected) continue;
    if (count++ == 0 && atomicExch(&first.taken, 1U) == 0) {
      first = {1, job.seed, row, column, slot, expected, found};
    }
  }
  if (count > 0) atomicAdd(&mismatches, count);
}

// One block for each tile, so no two blocks share a counter of the tables.
__global__ void __launch_bounds__(kThreads) compare_tiles(Comparison job, DeviceTally tally) {
  const int index = blockIdx.y * gridDim.x + blockIdx.x;
  const int row = blockIdx.y * job.tile_m;
  const int column = blockIdx.x * job.tile_n;
  const Tile tile{row, column, min(job.tile_m, job.rows - row), min(job.tile_n, job.columns - column)};
  const int slot = min(int{tally.tile_sm[index]}, tally.slots - 1);

  const bool wrong = __syncthreads_or(thread_sees_difference(job, tile)) != 0;
  if (wrong) record_mismatches(job, tile, slot, tally.first_of_tile[index], *tally.mismatches);
  if (threadIdx.x != 0) return;
  ++tally.computed[index * tally.slots + slot];
  if (wrong) ++tally.wrong[index * tally.slots + slot];
  tally.tile_sm[index] = kNoSm;  // or a pass that records no SM would be charged to this one
}

}  // namespace

void make_burn_inputs(BurnKind kind, const Matrix& normal, std::uint8_t* fp8) {
  make_inputs<<<static_cast<unsigned>(normal.rows), kThreads>>>(kind, normal, fp8);
  cuda_check(cudaGetLastError(), "making the burn's inputs");
}

void enqueue_comparison(const BurnPlan& plan, const void* out, const void* expected, int seed,
                        const DeviceTally& tally, cudaStream_t stream) {
  const Comparison job{static_cast<const std::uint32_t*>(out),
                       static_cast<const std::uint32_t*>(expected),
                       static_cast<int>(plan.problem.m()),
                       static_cast<int>(plan.problem.n()),
                       plan.variant.tile_m,
                       plan.variant.tile_n,
                       seed};
  const dim3 grid(plan.tiles_n(), plan.tiles() / plan.tiles_n());
  compare_tiles<<<grid, kThreads, 0, stream>>>(job, tally);
  cuda_check(cudaGetLastError(), "comparing the burn's output");
}

}  // namespace fp8bench::bringup
