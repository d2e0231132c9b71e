// Turns the counts into tiles, and deals those out. Tiles are numbered expert by expert.
#pragma once

#include "kernels/grouped/hopper/arguments.cuh"
#include "kernels/grouped/hopper/queue.cuh"
#include "kernels/grouped/spans.cuh"
#include "kernels/warp.cuh"

namespace fp8bench::hopper::grouped {

// Finds where each expert's run of indices begins and ends. `spans` is empty at first.
template <int kThreads>
__device__ void scan_indices(const Arguments& arguments, Span* spans) {
  constexpr int kLoads = 6;  // in flight, for each thread
  const std::int32_t* indices = arguments.counts;
  const int rows = arguments.rows;
  for (int base = 0; base < rows; base += kLoads * kThreads * 4) {
    int4 fours[kLoads];
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      const int row = base + (load * kThreads + static_cast<int>(threadIdx.x)) * 4;
      const auto index = [&](int at) { return at < rows ? __ldcg(indices + at) : -1; };
      fours[load] = row + 4 <= rows ? __ldcg(reinterpret_cast<const int4*>(indices + row))
                                    : int4{index(row), index(row + 1), index(row + 2), -1};
    }
    // A warp has one aligned stretch of rows, which begins with an expert's and may end in padding.
    static_assert(kExpertAlignment == 32 * 4);
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
      const int row = base + (load * kThreads + static_cast<int>(threadIdx.x)) * 4;
      const int4 four = fours[load];
      const int real = __reduce_add_sync(~0U, (four.x >= 0) + (four.y >= 0) + (four.z >= 0) + (four.w >= 0));
      if (threadIdx.x % 32 != 0 || four.x < 0 || four.x >= arguments.experts) continue;
      atomicMin(&spans[four.x].begin, row);
      atomicMax(&spans[four.x].end, row + real);
    }
  }
}

// The whole block fills in a span for each expert, and empty ones up to a multiple of 32. The caller waits
// for it.
template <int kThreads>
__device__ void find_spans(const Arguments& arguments, Span* spans) {
  const std::int32_t* counts = arguments.counts;
  const bool aligned = arguments.layout == ExpertLayout::aligned;
  for (int expert = static_cast<int>(threadIdx.x); expert < round_up(arguments.experts, 32);
       expert += kThreads) {
    spans[expert] = aligned || expert >= arguments.experts ? Span{arguments.rows, 0}
                    : arguments.layout == ExpertLayout::packed
                        ? packed_span(counts, expert, arguments.rows)
                        : masked_span(counts, expert, arguments.capacity);
  }
  if (!aligned) return;
  __syncthreads();
  scan_indices<kThreads>(arguments, spans);
}

// One warp of a cluster's first block. Lane i knows where the tiles of the i-th 32 experts end.
template <int kTileRows>
class Dealer {
 public:
  __device__ Dealer(const Arguments& arguments, const Span* spans) : arguments_(arguments), spans_(spans) {
    int own = 0;
#pragma unroll 4
    for (int window = 0; window * 32 < arguments.experts; ++window) {
      const int tiles = __reduce_add_sync(~0U, tiles_down(spans[window * 32 + lane()]));
      if (window == lane()) own = tiles;
    }
    window_end_ = running_sum(own) * arguments.columns;
  }

  [[nodiscard]] __device__ int tiles() const { return __shfl_sync(~0U, window_end_, 31); }

  // Gives out `count` turns, of which `entry_for(turn)` says in lane i what the cluster's i-th block does.
  template <class EntryFor>
  __device__ void deal(Queue queue, int count, EntryFor entry_for) const {
    int turn = static_cast<int>(__clusterIdx().x);
    for (uint32_t asked = 0;; ++asked) {
      const int4 entry = turn < count ? entry_for(turn) : int4{};
      if (lane() < arguments_.cluster) queue.push(entry, lane());
      if (turn >= count) return;
      // Tiles differ in their rows, so a cluster claims the next one only when it is nearly ready for it.
      // Each turn brings one claim, so the last claim sets the counter back to 0.
      queue.move_on();
      queue.wait_until_asked(asked);
      if (lane() == 0) turn = atomicInc(arguments_.claims, count - 1);
      turn = __shfl_sync(~0U, turn, 0) + static_cast<int>(__clusterGridDimInClusters().x);
    }
  }

  // An expert's tiles are taken in bands of rows, column by column, as in TileOrder.
  __device__ Tile tile_at(int position) const {
    int expert = 32 * enter(window_end_, position);
    expert += enter(running_sum(tiles_down(spans_[expert + lane()])) * arguments_.columns, position);
    const Span span = spans_[expert];
    const int down = tiles_down(span);
    if (down == 1) return {expert, span.begin, span.rows(), position * arguments_.column_step};
    constexpr int kBand = kTileRows == kTallTile.rows ? 8 : 16;
    const int first_row = position / (kBand * arguments_.columns) * kBand;
    const int within = position - first_row * arguments_.columns, height = min(kBand, down - first_row);
    const int row = first_row + within % height;
    // A tile with one warpgroup's rows leaves the tensor core idle half the time, so the one before it gives
    // it those of a second.
    const bool evens = kTileRows > 2 * kWgmmaRows && span.rows() - (down - 1) * kTileRows <= kWgmmaRows;
    const auto begin_of = [&](int at) {
      return min(span.begin + at * kTileRows - (evens && at == down - 1 ? kWgmmaRows : 0), span.end);
    };
    return {expert, begin_of(row), begin_of(row + 1) - begin_of(row),
            within / height * arguments_.column_step};
  }

  static __device__ int lane() { return static_cast<int>(threadIdx.x % 32); }

 private:
  static __device__ int tiles_down(Span span) {
    return static_cast<int>(ceil_div(static_cast<unsigned>(max(span.rows(), 0)), unsigned{kTileRows}));
  }

  // The first lane whose `end` lies past `position`, which becomes a position within that lane's tiles.
  static __device__ int enter(int end, int& position) {
    const int owner = __popc(__ballot_sync(~0U, end <= position));
    position -= __reduce_max_sync(~0U, end <= position ? end : 0);
    return owner;
  }

  const Arguments& arguments_;
  const Span* spans_;
  int window_end_;
};

}  // namespace fp8bench::hopper::grouped
