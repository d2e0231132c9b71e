// Adds up each token's results. A thread takes 8 columns of one token, so no sum depends on timing.
#include "kernels/quantize/amax.cuh"
#include "kernels/refusals.hpp"
#include "kernels/routing/plan.hpp"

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
  [[nodiscard]] __device__ int place(int slot) const {
    const int top_k = problem.routing.top_k;
    return slot < top_k ? __ldcg(buffers.places + token() * top_k + slot) : kElsewhere;
  }
};

// Adding +0 changes no sum that began at +0, so a missing result is read as zeros.
template <WideType kWide, int kLoads>
__global__ __launch_bounds__(kThreads) void combine_vectors(const __grid_constant__ Sum sum) {
  const int64_t column = sum.first_column() + threadIdx.x * kVectorElements;
  const std::uint16_t* results = static_cast<const std::uint16_t*>(sum.buffers.results) + column;
  if (!sum.problem.reads_places_early) ptx::wait_for_previous_kernel();
  int places[kLoads];
  const auto load_places = [&](int first) {
#pragma unroll
    for (int load = 0; load < kLoads; ++load) places[load] = sum.place(first + load);
  };
  load_places(0);
  quantizer::take_turn_in_stream();
  if (column >= sum.problem.columns) return;
  float totals[kVectorElements] = {};
  for (int first = 0; first < sum.problem.routing.top_k; first += kLoads) {
    quantizer::Words<4> vectors[kLoads] = {};
    if (first > 0) load_places(first);
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      if (places[load] != kElsewhere)
        ptx::load_words(vectors[load].word, results + places[load] * sum.problem.stride,
                        ptx::l2_policy(true));
    }
#pragma unroll
    for (int index = 0; index < kLoads * kVectorElements; ++index)
      totals[index % kVectorElements] +=
          quantizer::element_of<kWide>(vectors[index / kVectorElements], index % kVectorElements);
  }
  const auto pair = [&](int e) { return pack_pair(kWide, totals[e], totals[e + 1]); };
  *reinterpret_cast<uint4*>(static_cast<std::uint16_t*>(sum.buffers.out) + sum.token() * sum.problem.stride +
                            column) = {pair(0), pair(2), pair(4), pair(6)};
}

// For any type, width and alignment.
__global__ __launch_bounds__(kThreads) void combine_elements(const __grid_constant__ Sum sum) {
  const CombineProblem& problem = sum.problem;
  const int64_t end = min(sum.first_column() + kSummedColumns, problem.columns);
  quantizer::take_turn_in_stream();
  for (int64_t column = sum.first_column() + threadIdx.x; column < end; column += kThreads) {
    float total = 0;
    for (int slot = 0; slot < problem.routing.top_k; ++slot) {
      if (const int place = sum.place(slot); place != kElsewhere)
        total += load_wide(problem.type, sum.buffers.results, place * problem.stride + column);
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
