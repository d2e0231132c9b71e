// Runs the reference's jobs on a GPU's ordinary cores. The kernels only hand out indices: all arithmetic is
// in the jobs, which the host runs too.
#include <cuda_runtime.h>

#include <algorithm>
#include <vector>

#include "kernels/cuda_check.hpp"
#include "numerics/backend/cuda/lanes.hpp"
#include "numerics/backend/jobs.hpp"

namespace fp8bench {
namespace {

constexpr int kElementThreads = 128;
constexpr int kProductThreads = kPatchesPerSide * kPatchesPerSide;
constexpr int kMostSurveyBlocks = 1024;

// Walks the extent in steps of the grid's size, with no division inside the loop.
template <class Visit>
__device__ void walk(const Extent& extent, const Visit& visit) {
  const int64_t first = int64_t{blockIdx.x} * kElementThreads + threadIdx.x;
  const int64_t step = int64_t{gridDim.x} * kElementThreads;
  const Extent stride{step / extent.columns, step % extent.columns};
  int64_t column = first % extent.columns;
#pragma unroll 1
  for (int64_t row = first / extent.columns; row < extent.rows; row += stride.rows) {
    visit(row, column);
    column += stride.columns;
    if (column >= extent.columns) {
      column -= extent.columns;
      ++row;
    }
  }
}

template <class Work>
__global__ __launch_bounds__(kElementThreads) void visit_kernel(const __grid_constant__ Work work,
                                                                Extent extent) {
  walk(extent, work);
}

// It is called, not inlined, to be compiled once for all surveys.
__device__ __noinline__ void merge_block(Facts* threads_facts, Facts* blocks_facts) {
#pragma unroll 1
  for (unsigned half = kElementThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) threads_facts[threadIdx.x].merge(threads_facts[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) blocks_facts[blockIdx.x] = threads_facts[0];
}

template <class Survey>
__global__ __launch_bounds__(kElementThreads) void survey_kernel(const __grid_constant__ Survey survey,
                                                                 Extent extent, Facts* blocks_facts) {
  __shared__ alignas(Facts) unsigned char storage[kElementThreads * sizeof(Facts)];
  Facts facts;
  walk(extent, [&](int64_t row, int64_t column) { survey(row, column, facts); });
  auto* threads_facts = reinterpret_cast<Facts*>(storage);
  threads_facts[threadIdx.x] = facts;
  merge_block(threads_facts, blocks_facts);
}

// A block computes a tile, and each thread a patch of it. Two blocks share an SM, so that one can stage while
// the other computes.
template <class Product, int kSide>
__global__ __launch_bounds__(kProductThreads,
                             2) void product_kernel(const __grid_constant__ Product product) {
  using BlockTile = Tile<Product, kSide>;
  __shared__ typename BlockTile::Stage x;
  __shared__ typename BlockTile::Stage w;
  const BlockTile tile(product.window, blockIdx.x);
  const Corner corner = tile.corner(static_cast<int>(threadIdx.x));
  const bool has_outputs = product.window.reaches(corner.row, corner.column);
  typename BlockTile::Patch patch;
#pragma unroll 1
  for (int64_t k = 0; k < product.factors.k(); k += kStretch) {
    tile.stage(product, x, w, k, static_cast<int>(threadIdx.x), kProductThreads);
    __syncthreads();
    if (has_outputs) product.advance(patch, x, w, corner, k);
    __syncthreads();
  }
  product.store(patch, corner);
}

void finish_launch() {
  cuda_check(cudaGetLastError(), "launching the reference");
  cuda_check(cudaStreamSynchronize(cudaStreamPerThread), "running the reference");
}

template <int kSide, class Product>
void launch_product(const Product& product) {
  const auto tiles = static_cast<unsigned>(Tile<Product, kSide>::count(product.window));
  product_kernel<Product, kSide><<<tiles, kProductThreads, 0, cudaStreamPerThread>>>(product);
  finish_launch();
}

// Large patches need fewer loads for each product. Small ones keep all SMs busy when there are few outputs.
template <class Product>
void multiply(const Product& product) {
  const Window& window = product.window;
  if (window.size() == 0) return;
  const bool large = std::min(window.rows, window.columns) > kPatchesPerSide &&
                     Tile<Product, 4>::count(window) >= lane::share_of_sms();
  return large ? launch_product<4>(product) : launch_product<1>(product);
}

unsigned blocks_for(const Extent& extent, int64_t at_most) {
  return static_cast<unsigned>(std::min(ceil_div(extent.rows * extent.columns, kElementThreads), at_most));
}

template <class Survey>
Facts gather(const Survey& survey) {
  Facts whole;
  const unsigned blocks = blocks_for(survey.extent(), kMostSurveyBlocks);
  if (blocks == 0) return whole;
  const Memory facts_of_blocks = lane::allocate(blocks * sizeof(Facts));
  survey_kernel<<<blocks, kElementThreads, 0, cudaStreamPerThread>>>(
      survey, survey.extent(), static_cast<Facts*>(facts_of_blocks.get()));
  finish_launch();
  std::vector<Facts> parts(blocks);
  lane::copy(parts.data(), facts_of_blocks.get(), blocks * sizeof(Facts));
  for (const Facts& facts : parts) whole.merge(facts);
  return whole;
}

template <class Work>
Facts run_work(const Work& work) {
  if constexpr (std::is_same_v<Work, ModelProduct>) {
    if (work.arithmetic.mx_scales == MxScales::in_core) return run_work(InCoreProduct{work});
  }
  constexpr int64_t kMostBlocks = 8192;
  Facts facts;
  if constexpr (kIsSurvey<Work>) {
    facts = gather(work);
  } else if constexpr (kIsProduct<Work>) {
    multiply(work);
  } else if (const unsigned blocks = blocks_for(work.extent(), kMostBlocks); blocks > 0) {
    visit_kernel<<<blocks, kElementThreads, 0, cudaStreamPerThread>>>(work, work.extent());
    finish_launch();
  }
  return facts;
}

class CudaBackend final : public Backend {
 public:
  Memory allocate(std::size_t bytes) override {
    lane::wait_for_earlier_work();
    Memory memory = lane::allocate(bytes);
    cuda_check(cudaMemsetAsync(memory.get(), 0, bytes, cudaStreamPerThread),
               "clearing the reference's memory");
    cuda_check(cudaStreamSynchronize(cudaStreamPerThread), "clearing the reference's memory");
    return memory;
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    lane::wait_for_earlier_work();
    lane::copy(to, from, bytes);
  }

  std::size_t cache_bytes() override {
    constexpr std::size_t kMostBytes = std::size_t{16} << 30;
    return std::min(lane::share_of_memory() / 2, kMostBytes);
  }

  void for_each(int64_t count, const std::function<void(int64_t)>& task) override {
    lane::spread(count, task);
  }

  void release_memory() override { lane::release_memory(); }

  Facts run(const Job& job) override {
    lane::wait_for_earlier_work();
    cudaGetLastError();  // an earlier launch that was refused is not the reference's
    return std::visit([](const auto& work) { return run_work(work); }, job.work);
  }
};

}  // namespace

Backend& cuda_backend() {
  static CudaBackend backend;
  return backend;
}

}  // namespace fp8bench
