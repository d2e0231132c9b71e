// Adds up 8 columns of one token's results, in one thread, so that no sum depends on timing.
#pragma once

#include "kernels/quantize/amax.cuh"
#include "kernels/routing/plan.hpp"

namespace fp8bench::routing {

// Adds the biases of a token's experts to `kCount` of its columns. `place_of(pick)` gives a pick's row.
template <WideType kWide, int kCount, class PlaceOf>
__device__ void add_biases(const CombineProblem& problem, const CombineBuffers& buffers, int64_t token,
                           int64_t column, PlaceOf place_of, float (&totals)[kCount]) {
  const std::uint16_t* biases = static_cast<const std::uint16_t*>(buffers.bias) + column;
  const int top_k = problem.routing.top_k;
#pragma unroll 2
  for (int64_t pick = token * top_k; pick < (token + 1) * top_k; ++pick) {
    if (place_of(pick) == kElsewhere) continue;
    const float weight = __ldcg(buffers.weights + pick);
    quantizer::Words<kCount / 2> bias;
    ptx::load_words(bias.word, biases + __ldcg(buffers.ids + pick) * problem.columns, ptx::l2_policy(false));
#pragma unroll
    for (int index = 0; index < kCount; index += 2) {
      const float2 pair = unpack_pair(kWide, bias.word[index / 2]);
      totals[index] = fmaf(weight, pair.x, totals[index]);
      totals[index + 1] = fmaf(weight, pair.y, totals[index + 1]);
    }
  }
}

// `kLoads` results are in flight at a time.
template <WideType kWide, int kLoads>
class TokenSum {
 public:
  __device__ TokenSum(const CombineProblem& problem, const CombineBuffers& buffers, int64_t token)
      : problem_(problem), buffers_(buffers), token_(token) {
    load_places(0);
  }

  // Call it once. Adding +0 changes no sum that began at +0, so a missing result is read as zeros.
  __device__ void store(int64_t column) {
    const std::uint16_t* results = static_cast<const std::uint16_t*>(buffers_.results) + column;
    float totals[kVectorElements] = {};
    for (int first = 0; first < problem_.routing.top_k; first += kLoads) {
      quantizer::Words<4> vectors[kLoads] = {};
      if (first > 0) load_places(first);
#pragma unroll
      for (int load = 0; load < kLoads; ++load) {
        if (places_[load] != kElsewhere)
          ptx::load_words(vectors[load].word, results + places_[load] * problem_.stride,
                          ptx::l2_policy(true));
      }
#pragma unroll
      for (int index = 0; index < kLoads * kVectorElements; ++index)
        totals[index % kVectorElements] +=
            quantizer::element_of<kWide>(vectors[index / kVectorElements], index % kVectorElements);
    }
    if (problem_.bias)
      add_biases<kWide>(
          problem_, buffers_, token_, column, [&](int64_t each) { return place_of(each); }, totals);
    const auto pair = [&](int e) { return pack_pair(kWide, totals[e], totals[e + 1]); };
    *reinterpret_cast<uint4*>(static_cast<std::uint16_t*>(buffers_.out) + token_ * problem_.stride +
                              column) = {pair(0), pair(2), pair(4), pair(6)};
  }

 private:
  [[nodiscard]] __device__ int64_t pick(int slot) const { return token_ * problem_.routing.top_k + slot; }
  [[nodiscard]] __device__ int place_of(int64_t pick) const { return __ldcg(buffers_.places + pick); }

  __device__ void load_places(int first) {
#pragma unroll
    for (int load = 0; load < kLoads; ++load)
      places_[load] = first + load < problem_.routing.top_k ? place_of(pick(first + load)) : kElsewhere;
  }

  const CombineProblem& problem_;
  const CombineBuffers& buffers_;
  int64_t token_;
  int places_[kLoads];
};

}  // namespace fp8bench::routing
