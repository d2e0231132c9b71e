// Every block works out the whole routing by itself, which is quicker than hearing it from another.
#pragma once

#include "kernels/moe/arguments.cuh"
#include "kernels/warp.cuh"

namespace fp8bench::moe {

// Rows of one expert that follow each other.
struct Group {
  unsigned expert : 11;
  unsigned first : 11;
  unsigned rows : 10;  // 0 only where a token has picked an expert twice, and there is no room left
};

// It lies in shared memory.
struct Routes {
  alignas(16) int counts[kMaxExperts];  // of each expert's picks, and then where its rows begin
  int of_warp[kThreads / 32];
  int group_count;
  int turn;  // of the mailboxes
  Group groups[kMostPicks];
  std::int16_t unordered[kMostPicks];  // each expert's picks at its rows, in any order
  std::int16_t places[kMostPicks];
  std::int16_t row_tokens[kMostPicks];
  float row_weights[kMostPicks];
  std::int16_t last_places[kMostPicks];  // of each token
};

// A stable counting sort. The groups come first, since the loads of w wait for those alone. The whole block
// goes through that part, though only the math threads have picks and experts.
class Sorter {
 public:
  __device__ Sorter(const Arguments& arguments, Routes& routes) : arguments_(arguments), routes_(routes) {
    if (has_share()) own_counts() = {};
    __syncthreads();
  }

  __device__ void load_picks() {
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) {
      const bool exists = has_share() && pick(turn) < arguments_.picks;
      experts_[turn] = exists ? __ldcg(arguments_.layer.ids + pick(turn)) : kElsewhere;
      weights_[turn] = exists ? __ldcg(arguments_.layer.weights + pick(turn)) : 0;
    }
  }

  // A barrier must come before the groups are read.
  __device__ void find_groups() {
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) {
      if (is_local(turn)) slots_[turn] = atomicAdd(&routes_.counts[experts_[turn]], 1);
    }
    __syncthreads();
    const int4 four = has_share() ? own_counts() : int4{};
    const int counts[kShare] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) {
      if (is_local(turn)) sizes_[turn] = routes_.counts[experts_[turn]];
    }
    // One scan serves rows, in the low half of a word, and groups, in the high half.
    int own = 0;
#pragma unroll
    for (const unsigned count : counts) own += count + (ceil_div(count, unsigned{kGroupRows}) << 16);
    const int end_in_warp = running_sum(own), warp = thread() / 32, lane = thread() % 32;
    if (lane == 31) routes_.of_warp[warp] = end_in_warp;
    __syncthreads();
    const int before = end_in_warp - own + __reduce_add_sync(~0U, lane < warp ? routes_.of_warp[lane] : 0);
    if (thread() == kMathThreads - 1) routes_.group_count = (before + own) >> 16;
    if (own != 0) add_groups(counts, before & 0xFFFF, before >> 16);
  }

  // For the math threads. A pick's row follows those of its expert's earlier picks. It ends with a barrier.
  __device__ void find_places() const {
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) {
      if (is_local(turn)) routes_.unordered[routes_.counts[experts_[turn]] + slots_[turn]] = pick(turn);
    }
    sync_math();
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) {
      if (pick(turn) >= arguments_.picks) break;
      const int place = is_local(turn) ? place_of(turn) : arguments_.capacity;
      routes_.places[pick(turn)] = place < arguments_.capacity ? place : kElsewhere;
      if (place >= arguments_.capacity) continue;
      routes_.row_tokens[place] = arguments_.by_top_k.divide(pick(turn));
      routes_.row_weights[place] = weights_[turn];
    }
    sync_math();
    for (int token = thread(); token < arguments_.combine.routing.tokens; token += kMathThreads) {
      int last = kElsewhere;
#pragma unroll 1
      for (int slot = 0; slot < arguments_.top_k(); ++slot)
        last = max(last, routes_.places[token * arguments_.top_k() + slot]);
      routes_.last_places[token] = last;
    }
    sync_math();
  }

 private:
  static constexpr int kShare = 4;  // of the experts and of the picks, for each thread
  static_assert(kShare * kMathThreads == kMaxExperts && kShare * kMathThreads == kMostPicks);

  static __device__ int thread() { return static_cast<int>(threadIdx.x); }
  static __device__ bool has_share() { return thread() < kMathThreads; }
  static __device__ int pick(int turn) { return turn * kMathThreads + thread(); }
  [[nodiscard]] __device__ int4& own_counts() const {
    return reinterpret_cast<int4*>(routes_.counts)[thread()];
  }
  [[nodiscard]] __device__ bool is_local(int turn) const {
    return static_cast<unsigned>(experts_[turn]) < static_cast<unsigned>(arguments_.combine.routing.experts);
  }

  __device__ void add_groups(const int (&counts)[kShare], int row, int group) const {
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) {
      const int expert = thread() * kShare + turn, end = row + counts[turn];
      routes_.counts[expert] = row;
#pragma unroll 1
      for (; row < end; row += kGroupRows) {
        const int first = min(row, arguments_.capacity),
                  rows = min(min(end, arguments_.capacity) - first, int{kGroupRows});
        routes_.groups[group++] = {static_cast<unsigned>(expert), static_cast<unsigned>(first),
                                   static_cast<unsigned>(rows)};
      }
      row = end;
    }
  }

  [[nodiscard]] __device__ int place_of(int turn) const {
    const int begin = routes_.counts[experts_[turn]];
    int place = begin;
#pragma unroll 1
    for (int other = 0; other < sizes_[turn]; ++other) place += routes_.unordered[begin + other] < pick(turn);
    return place;
  }

  const Arguments& arguments_;
  Routes& routes_;
  int experts_[kShare] = {};
  float weights_[kShare] = {};
  int slots_[kShare] = {};
  int sizes_[kShare] = {};
};

}  // namespace fp8bench::moe
