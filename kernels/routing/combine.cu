// Adds up each token's results. A block takes a segment of one token.
#include "kernels/refusals.hpp"
#include "kernels/routing/token_sum.cuh"

namespace fp8bench {
namespace routing {
namespace {

struct Sum {
  CombineProblem problem;
  CombineBuffers buffers;
  unsigned segments;  // of a token

  [[nodiscard]] __device__ int64_t token() const { return blockIdx.x / segments; }
  [[nodiscard]] __device__ int64_t first_column() const {
    return int64_t{blockIdx.x % segments} * kSummedColumns;
  }
};

template <WideType kWide, int kLoads>
__global__ __launch_bounds__(kThreads) void combine_vectors(const __grid_constant__ Sum sum) {
  const int64_t column = sum.first_column() + threadIdx.x * kVectorElements;
  if (!sum.problem.reads_places_early) ptx::wait_for_previous_kernel();
  TokenSum<kWide, kLoads> token(sum.problem, sum.buffers, sum.token());
  quantizer::take_turn_in_stream();
  if (column < sum.problem.columns) token.store(column);
}

// For any type, width and alignment.
__global__ __launch_bounds__(kThreads) void combine_elements(const __grid_constant__ Sum sum) {
  const CombineProblem& problem = sum.problem;
  const int64_t end = min(sum.first_column() + kSummedColumns, problem.columns);
  const CombineBuffers& buffers = sum.buffers;
  const int64_t first_pick = sum.token() * problem.routing.top_k,
                last_pick = first_pick + problem.routing.top_k - 1;
  quantizer::take_turn_in_stream();
  for (int64_t column = sum.first_column() + threadIdx.x; column < end; column += kThreads) {
    float total = 0;
    for (int64_t pick = first_pick; pick <= last_pick; ++pick) {
      if (const int place = __ldcg(buffers.places + pick); place != kElsewhere)
        total += load_wide(problem.type, buffers.results, place * problem.stride + column);
    }
    for (int64_t pick = first_pick; pick <= last_pick && problem.bias; ++pick) {
      if (__ldcg(buffers.places + pick) == kElsewhere) continue;
      const float bias =
          load_wide(problem.bias_type(), buffers.bias, __ldcg(buffers.ids + pick) * problem.columns + column);
      total = fmaf(__ldcg(buffers.weights + pick), bias, total);
    }
    store_wide(problem.type, sum.buffers.out, sum.token() * problem.stride + column, total);
  }
}

template <WideType kWide>
auto vector_kernel(int top_k) {
  return top_k <= 2 ? combine_vectors<kWide, 2> : combine_vectors<kWide, 8>;
}

}  // namespace
}  // namespace routing

Launch combine_launch(const CombineProblem& problem, const CombineBuffers& buffers,
                      const LaunchOptions& options) {
  using namespace routing;
  const Offer<QuantizeVariant> offer = combine_offer(problem);
  if (!offer.refusal.empty()) throw not_offered(offer.variant.name, offer.refusal);
  if (problem.routing.tokens == 0 || problem.columns == 0) return [](cudaStream_t) {};
  const Sum sum{problem, buffers, static_cast<unsigned>(ceil_div(problem.columns, kSummedColumns))};
  const bool whole_vectors = problem.aligned && (problem.columns | problem.stride) % kVectorElements == 0;
  const int top_k = problem.routing.top_k;
  const auto kernel = problem.type == WideType::fp32 || !whole_vectors ? combine_elements
                      : problem.type == WideType::bf16                 ? vector_kernel<WideType::bf16>(top_k)
                                                                       : vector_kernel<WideType::fp16>(top_k);
  const Grid grid{.blocks = dim3(static_cast<unsigned>(problem.routing.tokens * sum.segments)),
                  .threads = kThreads,
                  .dependent = launches_dependently(options)};
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, sum); };
}

}  // namespace fp8bench
