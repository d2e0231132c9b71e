// A stable counting sort of the picks by expert. Atomics only count, so no place depends on timing.
#pragma once

#include "kernels/quantize/recipe.cuh"
#include "kernels/routing/plan.hpp"
#include "kernels/warp.cuh"

namespace fp8bench::routing {

struct Arguments {
  DispatchProblem problem;
  DispatchBuffers buffers;
  quantizer::ScaleRule rule;
  SortPlan sort;
  Workspace workspace;
  int picks;
  int capacity;
  unsigned segments;  // of a token

  // `experts` for another GPU's, which so come last. Loads bypass L1, where older ids may lie.
  [[nodiscard]] __device__ int expert_of(int pick) const {
    const auto experts = static_cast<unsigned>(problem.routing.experts);
    return static_cast<int>(pick < picks ? min(static_cast<unsigned>(__ldcg(buffers.ids + pick)), experts)
                                         : experts);
  }
  [[nodiscard]] __device__ int* run_counts(int run) const {
    return static_cast<int*>(buffers.workspace) + run * problem.routing.experts;
  }
  [[nodiscard]] __device__ float* kept_scales(int64_t token) const {
    return static_cast<float*>(buffers.workspace) + workspace.token_scales +
           token * workspace.scales_per_token;
  }
  [[nodiscard]] constexpr bool quantizes_apart() const { return problem.quantizes && !problem.copies_values; }
  // What a row has beside its values and scales.
  __device__ void label_row(int place, int pick, float weight) const {
    buffers.places[pick] = place;
    if (place == kElsewhere) return;
    buffers.row_weights[place] = weight;
    buffers.row_tokens[place] = pick / problem.routing.top_k;
  }
  [[nodiscard]] __device__ int place_if(bool is_local, int place) const {
    return is_local && place < capacity ? place : kElsewhere;
  }
};

using Counts = int[kMaxExperts + 1];

template <class Visit>
__device__ void for_each_expert(const Arguments& arguments, Visit visit) {
  for (int expert = static_cast<int>(threadIdx.x); expert < arguments.problem.routing.experts;
       expert += kThreads)
    visit(expert);
}

// Calls `visit(pick, expert)` on every `step`-th pick. Whole warps do, so some of those lie past the last
// pick.
template <class Visit>
__device__ void for_each_pick(const Arguments& arguments, int first, int end, int step, Visit visit) {
  constexpr int kLoads = 4;  // in flight
  for (; first < end; first += kLoads * step) {
    int experts[kLoads];
#pragma unroll
    for (int load = 0; load < kLoads; ++load) experts[load] = arguments.expert_of(first + load * step);
#pragma unroll
    for (int load = 0; load < kLoads; ++load) visit(first + load * step, experts[load]);
  }
}

__global__ __launch_bounds__(kThreads) void count_picks(const __grid_constant__ Arguments arguments) {
  __shared__ Counts counts;
  for_each_expert(arguments, [&](int expert) { counts[expert] = 0; });
  __syncthreads();
  quantizer::take_turn_in_stream();
  const int first = static_cast<int>(blockIdx.x) * arguments.sort.run_picks;
  for_each_pick(arguments, first + static_cast<int>(threadIdx.x), first + arguments.sort.run_picks, kThreads,
                [&](int /*pick*/, int expert) { atomicAdd(&counts[expert], 1); });
  __syncthreads();
  for_each_expert(arguments, [&](int expert) { arguments.run_counts(blockIdx.x)[expert] = counts[expert]; });
}

// Counts each expert's picks in the runs before this block's, and in all the others.
__device__ inline void count_runs(const Arguments& arguments, Counts& before, Counts& rest) {
  const int own = static_cast<int>(blockIdx.x), experts = arguments.problem.routing.experts;
  if (!arguments.sort.counts_first) {
    return for_each_pick(arguments, static_cast<int>(threadIdx.x), arguments.picks, kThreads,
                         [&](int pick, int expert) {
                           atomicAdd(&(pick < own * arguments.sort.run_picks ? before : rest)[expert], 1);
                         });
  }
  // With few experts, several threads share one.
  const int teams = max(kThreads / experts, 1);
  for (int turn = static_cast<int>(threadIdx.x); turn < teams * experts; turn += kThreads) {
    const int expert = turn % experts;
    int earlier = 0, later = 0;
#pragma unroll 16
    for (int run = turn / experts; run < arguments.sort.runs; run += teams) {
      const int count = __ldcg(arguments.run_counts(run) + expert);
      earlier += run < own ? count : 0;
      later += run < own ? 0 : count;
    }
    atomicAdd(&before[expert], earlier);
    atomicAdd(&rest[expert], later);
  }
}

// Each warp has an equal part of the block's run, and keeps the next place of each expert.
__global__ __launch_bounds__(kThreads) void place_picks(const __grid_constant__ Arguments arguments) {
  __shared__ Counts next[kWarps], before, rest;
  __shared__ int of_warp[kWarps];
  const int warp = static_cast<int>(threadIdx.x / 32), lane = static_cast<int>(threadIdx.x % 32);
  const int experts = arguments.problem.routing.experts, part = arguments.sort.run_picks / kWarps;
  const int first = (static_cast<int>(blockIdx.x) * kWarps + warp) * part;
  for_each_expert(arguments, [&](int expert) {
    before[expert] = rest[expert] = 0;
    for (Counts& counts : next) counts[expert] = 0;
  });
  __syncthreads();
  // The quantizer may run beside both kernels of the sort.
  if (arguments.sort.counts_first && arguments.quantizes_apart()) ptx::let_next_kernel_start();
  quantizer::take_turn_in_stream();
  for_each_pick(arguments, first + lane, first + part, 32,
                [&](int /*pick*/, int expert) { atomicAdd(&next[warp][expert], 1); });
  count_runs(arguments, before, rest);
  __syncthreads();

  // A thread takes neighbouring experts, which begin where those of the threads before it end.
  const int share = ceil_div(experts, kThreads), lowest = static_cast<int>(threadIdx.x) * share;
  const int highest = min(lowest + share, experts);
  int own = 0;
  for (int expert = lowest; expert < highest; ++expert) own += before[expert] + rest[expert];
  const int end_in_warp = running_sum(own);
  if (lane == 31) of_warp[warp] = end_in_warp;
  __syncthreads();
  int begin = end_in_warp - own + __reduce_add_sync(~0U, lane < warp ? of_warp[lane] : 0);
  for (int expert = lowest; expert < highest; ++expert) {
    int place = begin + before[expert];
    for (Counts& counts : next) {
      const int count = counts[expert];
      counts[expert] = place;
      place += count;
    }
    begin += before[expert] + rest[expert];
    if (blockIdx.x == 0) arguments.buffers.offsets[expert] = min(begin, arguments.capacity);
  }
  __syncthreads();

  for_each_pick(arguments, first + lane, first + part, 32, [&](int pick, int expert) {
    const unsigned peers = __match_any_sync(~0U, expert);
    const int place = next[warp][expert] + __popc(peers & ((1U << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1) next[warp][expert] = place + 1;
    __syncwarp();
    if (pick < arguments.picks)
      arguments.label_row(arguments.place_if(expert < experts, place), pick,
                          __ldg(arguments.buffers.weights + pick));
  });
}

// For few picks, which a block holds whole: a place is the number of picks that come before.
class FewPicks {
 public:
  __device__ explicit FewPicks(const Arguments& arguments) : count_(arguments.picks) {
    __shared__ int keys[kFewPicks];
    for_each_pick(arguments, static_cast<int>(threadIdx.x), count_, kThreads,
                  [&](int pick, int expert) { keys[pick] = expert * kFewPicks + pick; });
    __syncthreads();
    keys_ = keys;
  }

  [[nodiscard]] __device__ int expert_of(int pick) const { return keys_[pick] / kFewPicks; }

  // A whole warp calls this.
  [[nodiscard]] __device__ int before(int expert, int pick) const {
    int found = 0;
#pragma unroll 4
    for (int other = static_cast<int>(threadIdx.x % 32); other < count_; other += 32)
      found += keys_[other] < expert * kFewPicks + pick;
    return __reduce_add_sync(~0U, found);
  }

 private:
  int count_;
  const int* keys_;
};

}  // namespace fp8bench::routing
