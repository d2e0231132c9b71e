// The two threads that fill a block's ring through the copy engine, one with x and one with w.
//
// One thread for both cannot keep up with small tiles. And apart, only x's has to wait for the previous
// kernel: the weights are on their way while that one still runs.
#pragma once

#include "kernels/gemm/hopper/mx_loader.cuh"
#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/global_memory.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::hopper {

// What a warp is for.
enum class Role : std::uint8_t { math, w, x, w_scales, x_scales };  // the last two have work only with MXFP8

template <class Config>
__device__ Role role_of(const Seat& seat) {
  const int helper = seat.warp - Config::kMathThreads / 32;
  return helper < 0 ? Role::math : static_cast<Role>(helper + 1);
}

template <class Config, Role kRole>
class Loader {
 public:
  __device__ Loader(const Arguments& arguments, const Ring<Config>& ring)
      : arguments_(arguments), ring_(ring) {}

  // During a block's `last` work the next kernel may start, and fetch its weights as SMs fall free. But the
  // previous kernel, which may have written those weights, must have ended. So x's loader gives the signal.
  __device__ void load(const Work& work, bool last) {
    constexpr int kTileRows = kIsX ? Config::kTileM : Config::kTileN;
    const int tile_row = kIsX ? work.m : work.n;
    const int rows = kIsX ? arguments_.m : arguments_.n;
    const int tile_rows = max(0, min(kTileRows, rows - tile_row));
    // Each block of a pair fetches half of w's rows for both.
    const int box_rows = multicasts() ? kTileRows / 2 : kTileRows;
    const int first_row = multicasts() ? cluster_rank() * box_rows : 0;
    const OperandMaps& maps = kIsX ? arguments_.x_maps : arguments_.w_maps;
    const Boxes boxes{tile_rows - first_row >= box_rows ? maps.whole : maps.last,
                      Config::batch() * rows + tile_row + first_row,
                      (kIsX ? 0 : Config::kWOffset) + first_row * kTileK, first_row < tile_rows,
                      kBoxes * tile_rows * kTileK + (kIsX ? arguments_.x_scale_bytes : Config::kWScaleBytes)};
    if constexpr (kIsX) {
      ptx::wait_for_previous_kernel();
      if (last) ptx::let_next_kernel_start();
    }
    int k_block = work.k_begin;
    if (Config::kMaxStages >= kMinStagesForPairs && arguments_.schedule.in_pairs) {
#pragma unroll 1
      for (; k_block + 1 < work.k_end; k_block += 2) fill<2>(work, boxes, k_block);
    }
#pragma unroll 1
    for (; k_block < work.k_end; ++k_block) fill<1>(work, boxes, k_block);
    if constexpr (!kIsX && Config::kScalesAtEnd && !Config::kSwapped) prefetch_scales(work.n, tile_rows);
  }

  __device__ void finish() {
    if (sharers<Config>(arguments_) > 1) ring_.drain();
  }

 private:
  static constexpr bool kIsX = kRole == Role::x;
  static constexpr int kBoxes = kIsX ? Config::kStage.x_boxes() : 1;

  // What this thread copies for each K block of a tile.
  struct Boxes {
    const CUtensorMap& map;
    int row;
    int offset;  // in a stage
    bool exist;  // not past the operand's edge
    int stage_bytes;
  };

  [[nodiscard]] __device__ bool multicasts() const { return !kIsX && sharers<Config>(arguments_) == 2; }

  // With a short K this thread is tiles ahead of the math warps, whose own load would queue behind those
  // tiles.
  __device__ void prefetch_scales(int first, int count) const {
    if (!arguments_.w_scale_per_row) return;
#pragma unroll 1
    for (int index = 0; index < count; index += 8)
      ptx::prefetch_sector(arguments_.buffers.w_scales + Config::batch() * arguments_.w_scales_per_batch +
                           first + index);
  }

  template <int kCount>
  __device__ void fill(const Work& work, const Boxes& boxes, int first_k_block) {
    // Stages come back in order, but a barrier must be waited for in each of its phases.
    ring_.wait_until_empty();
    if constexpr (kCount == 2) {
      Ring<Config> second = ring_;
      second.advance();
      second.wait_until_empty();
    }
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
      const int k_block = first_k_block + index;
      const uint32_t full = ring_.full(ring_.stage());
      ptx::barrier_expect_bytes(full, boxes.stage_bytes);

#pragma unroll
      for (int box = 0; box < kBoxes; ++box)
        copy(boxes, (kBoxes * k_block + box) * kTileK,
             ring_.operands() + boxes.offset + box * Config::kTileM * kTileK, full);
      if constexpr (Config::kScaled && kIsX) {
        ptx::load_box(arguments_.x_scale_map, work.m, Config::batch() * arguments_.k_blocks + k_block,
                      ring_.scales(), full);
      } else if constexpr (Config::kGrouped) {
        ptx::load_box(arguments_.w_scale_map, work.n, k_block, ring_.scales() + Config::kWScaleOffset, full);
      } else if constexpr (Config::kScaled) {
        ptx::load_box(
            arguments_.w_scale_map, k_block & -Stage::kWScaleColumns,
            Config::batch() * ((arguments_.n + kScaleBlock - 1) / kScaleBlock) + work.n / kScaleBlock,
            ring_.scales() + Config::kWScaleOffset, full);
      }
      ring_.advance();
    }
  }

  __device__ void copy(const Boxes& boxes, int column, uint32_t to, uint32_t barrier) const {
    if (multicasts()) {
      if (boxes.exist) ptx::multicast_box(boxes.map, column, boxes.row, to, barrier, 0b11);
    } else if (!kIsX && arguments_.schedule.stream_w) {
      ptx::load_box(boxes.map, column, boxes.row, to, barrier, ptx::evict_first_policy());
    } else if (!kIsX || !Config::kMulticasts || boxes.exist) {
      ptx::load_box(boxes.map, column, boxes.row, to, barrier);
    }
  }

  const Arguments& arguments_;
  Ring<Config> ring_;
};

// For one thread of each loading warp: fetches its tensor maps, and meanwhile makes its share of the
// barriers.
template <class Config>
__device__ void set_up_loader(const Arguments& arguments, const Ring<Config>& ring, Role role) {
  const bool is_w = role == Role::w;
  const OperandMaps& x_maps = arguments.x_maps;
  ptx::prefetch_map(is_w                           ? arguments.w_maps.whole
                    : arguments.m < Config::kTileM ? x_maps.last
                                                   : x_maps.whole);
  if constexpr (Config::kScaled) ptx::prefetch_map(is_w ? arguments.w_scale_map : arguments.x_scale_map);
  ring.set_up(is_w, sharers<Config>(arguments));
}

// Calls `use(loader)` in one thread of a warp that loads values, and in all of one that loads scales.
template <class Config, class Use>
__device__ void run_loader(const Arguments& arguments, const Ring<Config>& ring, Role role, Use use) {
  if (role == Role::w) {
    if (ptx::elect_one()) use(Loader<Config, Role::w>(arguments, ring));
  } else if (role == Role::x) {
    if (ptx::elect_one()) use(Loader<Config, Role::x>(arguments, ring));
  } else if constexpr (Config::kMx) {
    role == Role::w_scales ? use(MxLoader<Config, false>(arguments, ring))
                           : use(MxLoader<Config, true>(arguments, ring));
  }
}

}  // namespace fp8bench::hopper
