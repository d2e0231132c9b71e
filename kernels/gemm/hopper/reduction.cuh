// Adds the K splits of a cluster's blocks, in a fixed order.
//
// The blocks take a tile's groups of 8 tokens in turn. Each warp sends its sums of a group from its registers
// to the same warp of the block that owns it, so nobody waits for an answer, and a block may end as soon as
// its own inbox is full.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"

namespace fp8bench::hopper {

template <class Config>
class Reduction {
 public:
  __device__ Reduction(const Arguments& arguments, uint32_t shared, int tokens)
      : splits_(arguments.k_splits),
        groups_(ceil_div(tokens, 8)),
        owned_(arguments.cluster_blocks.divide(groups_ + splits_ - 1 - cluster_rank())),
        barrier_(shared + arguments.schedule.shared.inbox_barrier),
        inbox_(shared + arguments.schedule.shared.results + threadIdx.x * 16) {}

  // By one thread, before the cluster first meets.
  __device__ void set_up() const {
    ptx::barrier_init(barrier_, 1);
    ptx::barrier_expect_bytes(barrier_, owned_ * (splits_ - 1) * kLetterBytes);
  }

  [[nodiscard]] __device__ int owned() const { return owned_; }

  // Returns once the inbox is full.
  __device__ void exchange(const float (&sums)[Config::kSums]) const {
    const int rank = cluster_rank();
    uint32_t letter = inbox_ + rank * kLetterBytes;
    int owner = 0;
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const float* four = sums + 4 * group;
      const float4 value{four[0], four[1], four[2], four[3]};
      ptx::store_float4_if(group < groups_ && owner == rank, letter, value);
      ptx::send_float4_if(group < groups_ && owner != rank, ptx::in_block(letter, owner), value,
                          ptx::in_block(barrier_, owner));
      if (++owner == splits_) {
        owner = 0;
        letter += splits_ * kLetterBytes;
      }
    }
    ptx::barrier_wait(barrier_, 0);
  }

  // The totals of the groups that this block owns, from its `first`. Past the last, they repeat it.
  template <int kCount>
  __device__ void add(int first, float (&totals)[kCount]) const {
    add_split<true>(0, first, totals);
    add_split<false>(1, first, totals);
#pragma unroll 2
    for (int split = 2; split < splits_; ++split) add_split<false>(split, first, totals);
  }

 private:
  static constexpr int kGroups = Config::kWidth / 8;
  static constexpr int kLetterBytes = Config::kMathThreads * 16;  // one split's sums of one group

  template <bool kStarts, int kCount>
  __device__ void add_split(int split, int first, float (&totals)[kCount]) const {
#pragma unroll
    for (int index = 0; index < kCount / 4; ++index) {
      const float4 part =
          ptx::load_float4(inbox_ + (min(first + index, owned_ - 1) * splits_ + split) * kLetterBytes);
      const float parts[] = {part.x, part.y, part.z, part.w};
#pragma unroll
      for (int sum = 0; sum < 4; ++sum) {
        float& total = totals[4 * index + sum];
        total = kStarts ? parts[sum] : total + parts[sum];
      }
    }
  }

  int splits_;
  int groups_;  // that have tokens
  int owned_;
  uint32_t barrier_;
  uint32_t inbox_;  // this thread's place in the first letter
};

}  // namespace fp8bench::hopper
