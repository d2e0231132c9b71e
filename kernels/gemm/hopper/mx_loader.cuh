// A warp that brings one operand's MXFP8 scales into the ring, as floats.
//
// A K block has four bytes for each row, too few for the copy engine unless they are tiled. So each lane
// copies its rows' words into a small ring of its own, well ahead, and converts them once their stage is
// free.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/mx_scales.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/convert.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/global_memory.cuh"

namespace fp8bench::hopper {

// A stage has an operand's scales group by group. Rows that are 8 apart lie side by side, so that a math
// thread gets its own with few loads.
template <class Config, bool kIsX>
class MxLoader {
 public:
  __device__ MxLoader(const Arguments& arguments, const Ring<Config>& ring)
      : arguments_(arguments),
        ring_(ring),
        lane_(static_cast<int>(threadIdx.x % 32)),
        words_(ring.shared() + arguments.schedule.shared.vectors + (kIsX ? 0 : kAhead * Config::kTileM * 4) +
               lane_ * 4) {}

  __device__ void load(const Work& work, bool /*last*/) {
    const MxSource& source = kIsX ? arguments_.x_mx : arguments_.w_mx;
    const int last_row = (kIsX ? arguments_.m : arguments_.n) - 1;
    const auto* scales = reinterpret_cast<const std::uint8_t*>(kIsX ? arguments_.buffers.x_scales
                                                                    : arguments_.buffers.w_scales) +
                         Config::batch() * source.per_batch;
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const int row = (kIsX ? work.m : work.n) + turn * 32 + lane_ / 16 * 16 + lane_ % 16 / 2 + lane_ % 2 * 8;
      rows_[turn] = scales + source.index.of_row(min(row, last_row) >> source.row_shift);
    }
    if constexpr (kIsX) ptx::wait_for_previous_kernel();
#pragma unroll 1
    for (int ahead = 0; ahead < kAhead; ++ahead) ask(work.k_begin + ahead, work.k_end, source.per_k_block);
#pragma unroll 1
    for (int k_block = work.k_begin; k_block < work.k_end; ++k_block) {
      ptx::wait_for_copies<kAhead - 1>();
      ring_.wait_until_empty();
      convert(k_block);
      __syncwarp();
      ptx::barrier_arrive_if(lane_ < kArrivingLanes, ring_.full(ring_.stage()));
      ring_.advance();
      ask(k_block + kAhead, work.k_end, source.per_k_block);
    }
  }

  __device__ void finish() {}

 private:
  static constexpr int kRows = kIsX ? Config::kTileM : Config::kTileN;
  static constexpr int kTurns = ceil_div(kRows, 32);
  static constexpr int kAhead = Stage::kMxWordsAhead;

  [[nodiscard]] __device__ bool has_row(int turn) const {
    return kRows % 32 == 0 || turn * 32 + lane_ < kRows;
  }
  [[nodiscard]] __device__ uint32_t word_of(int k_block, int turn) const {
    return words_ + ((k_block & (kAhead - 1)) * kRows + turn * 32) * 4;
  }

  // The scales of streamed weights leave L2 as soon as those do. Later words come to L2 with the first, or
  // they would queue behind a whole ring of stages.
  __device__ void ask(int k_block, int k_end, int step) const {
    constexpr bool kStreams = Config::kSwapped && !kIsX;
    // See head.cuh for the shuffle.
    const uint32_t first = kStreams ? __shfl_sync(~0U, word_of(k_block, 0), lane_) : word_of(k_block, 0);
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const bool wanted = k_block < k_end && has_row(turn);
      const uint32_t to = first + turn * 32 * 4;
      const std::uint8_t* word = rows_[turn] + int64_t{k_block} * step;
      if constexpr (kStreams) {
        ptx::touch_256_async_if(wanted, to, word, ptx::l2_policy(arguments_.schedule.stream_w));
      } else {
        ptx::copy_4_async_if(wanted, to, word);
      }
    }
    ptx::commit_copies();
  }

  __device__ void convert(int k_block) const {
    const uint32_t real = real_bytes(arguments_.mx_groups - k_block * Stage::kMxGroups);
    const uint32_t to = ring_.scales() + (kIsX ? 0 : Config::kWScaleOffset) + lane_ * 4;
    uint32_t words[kTurns];
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn)
      words[turn] = has_row(turn) ? __float_as_uint(ptx::load_float(word_of(k_block, turn))) & real : 0;
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const float2 first = ptx::from_bf16x2(two_scales(words[turn], 0x4140)),
                   second = ptx::from_bf16x2(two_scales(words[turn], 0x4342));
      const float scales[] = {first.x, first.y, second.x, second.y};
#pragma unroll
      for (int group = 0; group < Stage::kMxGroups; ++group) {
        if (has_row(turn)) ptx::store_float(to + (group * kRows + turn * 32) * 4, scales[group]);
      }
    }
  }

  const Arguments& arguments_;
  Ring<Config> ring_;
  int lane_;
  uint32_t words_;
  const std::uint8_t* rows_[kTurns];
};

}  // namespace fp8bench::hopper
