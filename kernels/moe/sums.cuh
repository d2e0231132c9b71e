// The weighted sum. The job that has a token's last row adds up all its rows, for the unit's columns.
#pragma once

#include "kernels/moe/jobs.cuh"
#include "kernels/routing/token_sum.cuh"

namespace fp8bench::moe {

inline constexpr int kSummedColumns = 4;  // of a thread

// `kLoads` of the token's rows are in flight at a time.
template <WideType kWide, int kLoads>
__device__ void add_token(const Arguments& arguments, const Routes& routes, int token, int column) {
  const int top_k = arguments.top_k(), row_words = arguments.gemms[1].n / 2;
  uint32_t* mail = arguments.workspace + (arguments.plan.results + column / 2);
  float totals[kSummedColumns] = {};
#pragma unroll 1
  for (int first = 0; first < top_k; first += kLoads) {
    int places[kLoads], highest = kElsewhere;
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      places[load] = first + load < top_k ? routes.places[token * top_k + first + load] : kElsewhere;
      highest = max(highest, places[load]);
    }
    if (highest == kElsewhere) continue;
    Letters<kLoads, kSummedColumns / 2> results;
    results.take(
        [&](int load) { return mail + (places[load] == kElsewhere ? highest : places[load]) * row_words; });
#pragma unroll
    for (int index = 0; index < kLoads * kSummedColumns; index += 2) {
      if (places[index / kSummedColumns] == kElsewhere) continue;
      const float2 pair =
          unpack_pair(kWide, results[index / kSummedColumns].word[index % kSummedColumns / 2]);
      totals[index % kSummedColumns] += pair.x;
      totals[index % kSummedColumns + 1] += pair.y;
    }
  }
  if (arguments.combine.bias)
    routing::add_biases<kWide>(
        arguments.combine, arguments.layer, token, column, [&](int64_t pick) { return routes.places[pick]; },
        totals);
  *reinterpret_cast<uint2*>(static_cast<std::uint16_t*>(arguments.layer.out) +
                            token * arguments.combine.stride + column) = {
      pack_pair(kWide, totals[0], totals[1]), pack_pair(kWide, totals[2], totals[3])};
}

// Follows each unit of the second product. A warp takes one row of one tile at a time.
template <WideType kWide>
__device__ void add_complete_tokens(const Arguments& arguments, const Routes& routes, const Tile& tile) {
  static_assert(32 * kSummedColumns == kBoxColumns && kGroupRows <= 32);
  const int tiles = arguments.plan.cuts[1].tiles, lane = static_cast<int>(threadIdx.x % 32);
  const int own_token = lane < tile.rows ? routes.row_tokens[tile.m + lane] : 0;
  const bool is_last = lane < tile.rows && routes.last_places[own_token] == tile.m + lane;
  int index = static_cast<int>(threadIdx.x / 32);  // among the tiles of the rows that are left
#pragma unroll 1
  for (unsigned rows = __ballot_sync(~0U, is_last); rows != 0; rows &= rows - 1, index -= tiles) {
    const int token = __shfl_sync(~0U, own_token, __ffs(rows) - 1);
#pragma unroll 1
    for (; index < tiles; index += kMathWarps) {
      const int column = tile.n + index * kBoxColumns + lane * kSummedColumns;
      if (column >= arguments.gemms[1].n) continue;
      if (arguments.top_k() <= 4) {
        add_token<kWide, 4>(arguments, routes, token, column);
      } else if (arguments.top_k() <= 8) {
        add_token<kWide, 8>(arguments, routes, token, column);
      } else {
        add_token<kWide, 12>(arguments, routes, token, column);
      }
    }
  }
}

// No job writes the output of a token whose experts are all on other GPUs, so the blocks share those out.
__device__ inline void clear_tokens_without_rows(const Arguments& arguments, const Routes& routes) {
  const CombineProblem& problem = arguments.combine;
#pragma unroll 1
  for (unsigned token = blockIdx.x; token < problem.routing.tokens; token += gridDim.x) {
    if (routes.last_places[token] != kElsewhere) continue;
    auto* out = static_cast<std::uint16_t*>(arguments.layer.out) + token * problem.stride;
#pragma unroll 1
    for (int64_t column = threadIdx.x * routing::kVectorElements; column < problem.columns;
         column += kMathThreads * routing::kVectorElements)
      *reinterpret_cast<uint4*>(out + column) = {};
  }
}

}  // namespace fp8bench::moe
