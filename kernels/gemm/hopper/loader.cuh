// The two threads that fill a block's ring through the copy engine, one with x and one with w.
//
// One thread for both cannot keep up with small tiles. And apart, only x's has to wait for the previous
// kernel: the weights are on their way while that one still runs.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::hopper {

enum class Operand : std::uint8_t { x, w };

template <class Config, Operand kOperand>
class Loader {
 public:
  __device__ Loader(const Arguments& arguments, const Ring<Config>& ring)
      : arguments_(arguments), ring_(ring), unused_stages_(ring.stages()) {}

  // Near the end of a block's `last` work, the next kernel may start: its weights then keep the memory busy
  // while this one finishes. But the previous kernel, which may have written those weights, must have ended.
  // w's loader knows that it has once a stage comes back from the math warps. Where none does before the
  // handover, x's loader gives the signal, so that w's never stops filling the ring in order to wait.
  __device__ void load(const Work& work, bool last) {
    int k_block = work.k_begin;
    const int handover = max(k_block, work.k_end - arguments_.schedule.handover_blocks);
    const bool reuses_a_stage = handover - k_block > unused_stages_;
    if (!kIsX && last && reuses_a_stage) {
      load_blocks(work, k_block, handover, [] {});
      ptx::let_next_kernel_start();
      k_block = handover;
    }
    load_blocks(work, k_block, work.k_end, [&] {
      if constexpr (kIsX) {
        if (unused_stages_ == arguments_.schedule.shared.stages) ptx::wait_for_previous_kernel();
        if (last && !reuses_a_stage) ptx::let_next_kernel_start();
      }
    });
    unused_stages_ = max(unused_stages_ - (work.k_end - work.k_begin), -1);
  }

  __device__ void finish() {
    if (sharers<Config>(arguments_) > 1) ring_.drain();
  }

 private:
  static constexpr bool kIsX = kOperand == Operand::x;

  // Calls `when_ready()` just before the first copy, since whatever follows a wait delays the tensor core.
  template <class WhenReady>
  __device__ void load_blocks(const Work& work, int k_begin, int k_end, WhenReady when_ready) {
    constexpr int kTileRows = kIsX ? Config::kTileM : Config::kTileN;
    const int tile_row = kIsX ? work.m : work.n;
    const int tile_rows = max(0, min(kTileRows, (kIsX ? arguments_.m : arguments_.n) - tile_row));
    // Each block of a pair fetches half of w's rows for both.
    const bool multicast = !kIsX && sharers<Config>(arguments_) == 2;
    const int box_rows = multicast ? kTileRows / 2 : kTileRows;
    const int first_row = multicast ? cluster_rank() * box_rows : 0;
    const OperandMaps& maps = kIsX ? arguments_.x_maps : arguments_.w_maps;
    const CUtensorMap& map = tile_rows - first_row >= box_rows ? maps.whole : maps.last;
    const int row = tile_row + first_row;
    const auto each_block = [&](auto copy) {
      when_ready();
      for_each_block(work, k_begin, k_end, tile_rows * kBlockSize, copy);
    };
    if (first_row >= tile_rows) {
      each_block([](int /*column*/, uint32_t /*to*/, uint32_t /*barrier*/) {});
    } else if (multicast) {
      each_block([&](int column, uint32_t to, uint32_t barrier) {
        ptx::multicast_box(map, column, row, to + first_row * kBlockSize, barrier, 0b11);
      });
    } else if (!kIsX && arguments_.schedule.stream_w) {
      const std::uint64_t policy = ptx::evict_first_policy();
      each_block([&](int column, uint32_t to, uint32_t barrier) {
        ptx::load_box(map, column, row, to, barrier, policy);
      });
    } else {
      each_block(
          [&](int column, uint32_t to, uint32_t barrier) { ptx::load_box(map, column, row, to, barrier); });
    }
  }

  template <class Copy>
  __device__ void for_each_block(const Work& work, int k_begin, int k_end, int operand_bytes, Copy copy) {
#pragma unroll 1
    for (int k_block = k_begin; k_block < k_end; ++k_block) {
      const uint32_t full = ring_.full(ring_.stage());
      ring_.wait_until_empty();
      ptx::barrier_expect_bytes(full,
                                operand_bytes + (kIsX ? arguments_.x_scale_bytes : Config::kWScaleBytes));
      copy(k_block * kBlockSize, ring_.operands() + (kIsX ? 0 : Config::kWOffset), full);
      if constexpr (Config::kScaled && kIsX) {
        ptx::load_box(arguments_.x_scale_map, work.m, k_block, ring_.scales(), full);
      } else if constexpr (Config::kScaled) {
        ptx::load_box(arguments_.w_scale_map, k_block & -Stage::kWScaleColumns, work.n / kBlockSize,
                      ring_.scales() + Config::kWScaleOffset, full);
      }
      ring_.advance();
    }
  }

  const Arguments& arguments_;
  Ring<Config> ring_;
  int unused_stages_;  // before the next work; -1 once a stage has been used twice
};

// Fetches the tensor maps while the barriers are set up.
template <class Config>
__device__ void prefetch_maps(const Arguments& arguments) {
  if (threadIdx.x != Config::kMathThreads) return;
  ptx::prefetch_map(arguments.w_maps.whole);
  ptx::prefetch_map(arguments.m < Config::kTileM ? arguments.x_maps.last : arguments.x_maps.whole);
  if constexpr (Config::kScaled) {
    ptx::prefetch_map(arguments.w_scale_map);
    ptx::prefetch_map(arguments.x_scale_map);
  }
}

// Gives the warps after the math warps their roles, and calls `use(loader)` in the two threads that load.
template <class Config, class Use>
__device__ void run_loaders(const Arguments& arguments, const Ring<Config>& ring, int warp, Use use) {
  if (warp == Config::kMathThreads / 32) {
    if (ptx::elect_one()) use(Loader<Config, Operand::w>(arguments, ring));
  } else if (warp == Config::kMathThreads / 32 + 1) {
    if (ptx::elect_one()) use(Loader<Config, Operand::x>(arguments, ring));
  }
}

}  // namespace fp8bench::hopper
