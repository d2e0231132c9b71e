// The ring of stages between a block's loaders and its math warps.
//
// A stage's `full` barrier completes when both loaders' bytes have arrived. Its `empty` barrier completes
// when the math warps of every block that shares loads with this one are done with it, since a multicast
// writes to them all.
#pragma once

#include "kernels/gemm/hopper/arguments.cuh"
#include "kernels/held_values.cuh"
#include "kernels/ptx/barrier.cuh"

namespace fp8bench::hopper {

using std::uint32_t;

// The blocks that share their loads of w.
template <class Config>
__device__ int sharers(const Arguments& arguments) {
  return Config::kMulticasts ? arguments.cluster_m : 1;
}

__device__ inline int cluster_rank() { return static_cast<int>(__clusterRelativeBlockRank()); }

__device__ inline int cluster_index(const Arguments& arguments) {
  return arguments.cluster_blocks.divide(static_cast<int>(blockIdx.x));
}

// The index in the output at which a row of this block's batch begins.
template <class Config>
__device__ int64_t first_of_row(const Arguments& arguments, int row) {
  return (Config::batch() * arguments.m + row) * arguments.out_stride;
}

// Follows Ring::set_up(), in all threads of the blocks that share loads.
__device__ inline void wait_for_set_up(int sharers) {
  __syncthreads();
  if (sharers > 1) {
    ptx::cluster_arrive_relaxed();
    ptx::cluster_wait();
  }
}

// The part of the product that a block works on at one time.
struct Work {
  int m;  // the tile's corner
  int n;
  int k_begin;  // in K blocks
  int k_end;
};

// racecheck credits an arrival to its own lane alone, even after __syncwarp(). So in a debug build all lanes
// arrive.
#ifdef NDEBUG
inline constexpr int kArrivingLanes = 1;
#else
inline constexpr int kArrivingLanes = 32;
#endif

// One thread's position in the ring.
template <class Config>
class Ring {
 public:
  __device__ Ring(uint32_t shared, const SharedLayout& layout)
      : shared_(held(shared)),
        scales_(held(shared + layout.scales)),
        barriers_(held(shared + layout.barriers)),
        stages_(held(layout.stages)) {}

  // One thread makes the `full` barriers and another the `empty` ones. The hardware takes one address
  // for a whole warp, so a lane for each stage would be a slow loop with a fence in it.
  __device__ void set_up(bool makes_full, int sharers) const {
    constexpr int kLoaders = Config::kPromotion == Promotion::mx ? 2 + 2 * kArrivingLanes : 2;
    const int arrivals = makes_full ? kLoaders : Config::kWarpsPerTile * sharers * kArrivingLanes;
    const uint32_t first = makes_full ? full(0) : empty(0);
#pragma unroll
    for (int stage = 0; stage < Config::kMaxStages; ++stage)
      ptx::barrier_init(first + stage * SharedLayout::kBarrierPairBytes, arrivals);
    ptx::publish_barriers();
  }

  [[nodiscard]] __device__ int stages() const { return stages_; }
  [[nodiscard]] __device__ int stage() const { return stage_; }
  [[nodiscard]] __device__ uint32_t shared() const { return shared_; }
  [[nodiscard]] __device__ uint32_t operands() const { return shared_ + stage_ * Config::kOperandBytes; }
  [[nodiscard]] __device__ uint32_t scales() const {
    const int slot = Config::kScaleCopies == 2 ? 2 * stage_ + lap_ : stage_;
    return scales_ + slot * Config::kScaleBytes;
  }
  // Those of the stage before. With two copies they stay until that stage has been given back once more.
  [[nodiscard]] __device__ uint32_t previous_scales() const {
    static_assert(Config::kScaleCopies == 2);
    return scales_ + (stage_ == 0 ? 2 * stages_ - 1 - lap_ : 2 * stage_ - 2 + lap_) * Config::kScaleBytes;
  }
  [[nodiscard]] __device__ uint32_t full(int stage) const {
    return barriers_ + stage * SharedLayout::kBarrierPairBytes;
  }
  [[nodiscard]] __device__ uint32_t empty(int stage) const {
    return full(stage) + SharedLayout::kBarrierPairBytes / 2;
  }

  [[nodiscard]] __device__ bool is_full() const { return ptx::barrier_test(full(stage_), lap_); }
  __device__ void wait_until_full() const { ptx::barrier_wait(full(stage_), lap_); }
  // On the first lap this returns at once.
  __device__ void wait_until_empty() const { ptx::barrier_wait(empty(stage_), lap_ ^ 1); }

  __device__ void advance() {
    if (++stage_ == stages_) {
      stage_ = 0;
      lap_ ^= 1;
    }
  }

  // For a loader that is done: a block must outlive the other blocks' arrivals at its barriers.
  __device__ void drain() {
#pragma unroll 1
    for (int stage = 0; stage < stages_; ++stage) {
      wait_until_empty();
      advance();
    }
  }

  __device__ void skip(int count) {
    const int laps = (stage_ + count) / stages_;
    stage_ += count - laps * stages_;
    lap_ ^= laps & 1;
  }

 private:
  uint32_t shared_;
  uint32_t scales_;
  uint32_t barriers_;
  int stages_;
  int stage_ = 0;
  int lap_ = 0;  // odd or even
};

// How a math warp gives a stage back: lane i tells the i-th block that shares its loads. The arrival can
// overtake the warp's own earlier loads from shared memory, so whatever it read from the stage must have been
// used by then.
class Release {
 public:
  __device__ Release(uint32_t first_barrier, int sharers) {
    const int lane = static_cast<int>(threadIdx.x % 32);
    tells_ = lane < sharers;
    first_barrier_ = sharers > 1 && tells_ ? ptx::in_block(first_barrier, lane) : first_barrier;
    if constexpr (kArrivingLanes > 1) sharers_ = sharers;
  }

  __device__ void operator()(int stage) const {
    const uint32_t barrier = first_barrier_ + stage * SharedLayout::kBarrierPairBytes;
    if constexpr (kArrivingLanes == 1) {
      ptx::barrier_arrive_if(tells_, barrier);
    } else {
      for (int rank = 0; rank < sharers_; ++rank)
        ptx::barrier_arrive_if(true, sharers_ > 1 ? ptx::in_block(barrier, rank) : barrier);
    }
  }

 private:
  uint32_t first_barrier_;
  bool tells_;
  int sharers_ = 0;
};

// Where a math thread's sums lie in a slab's result.
struct Seat {
  int warp;  // in the block; the same value in all lanes, and known to be
  int lane;
  int first_row;  // of the warp
  int row;        // and 8 below it
  int column;     // and the next, in each group of 8

  __device__ explicit Seat(int warps_per_tile) {
    warp = held(static_cast<int>(threadIdx.x / 32));
    lane = static_cast<int>(threadIdx.x % 32);
    first_row = (warp & (warps_per_tile - 1)) * 16;
    row = first_row + lane / 4;
    column = lane % 4 * 2;
  }

  [[nodiscard]] __device__ int warpgroup() const { return warp / 4; }
};

}  // namespace fp8bench::hopper
