// A math warpgroup's main loop: it takes stages from the ring and sums its rows' products over a run of K.
// The order of operations is the one that kernels/arithmetic.hpp declares.
#pragma once

#include "kernels/gemm/hopper/block_scales.cuh"

namespace fp8bench::hopper {

template <class Config>
class Multiplier {
 public:
  using Sums = float[Config::kSlabs][Config::kSums];

  using Stages = Ring<typename Config::Stages>;

  // A stage holds `skew` of x's scales before that of the tile's first row.
  __device__ Multiplier(const Stages& ring, const Seat& seat, int sharers, int skew = 0)
      : ring_(ring), release_(ring.empty(0), sharers), scales_(seat, skew) {
    const uint32_t x = ring.shared(), w = x + Config::kWOffset;
    const int first_row = Config::kPingpong ? 0 : seat.warpgroup() * kWgmmaRows;
    a_16_ = held(ptx::operand_address_16((Config::kSwapped ? w : x) + first_row * kTileK));
    b_16_ = held(ptx::operand_address_16(Config::kSwapped ? x : w));
  }

  // While the tensor core works, `meanwhile()` is called every K block or two, and in `fast` `all_issued()`
  // once.
  template <class Task, class LastTask>
  __device__ void multiply(const Work& work, Sums& sums, Task meanwhile, LastTask all_issued) {
    if constexpr (Config::kPromotion == Promotion::none && Config::kReleasesAtOnce) {
      chain_in_turns(work, sums);
    } else if constexpr (Config::kPromotion == Promotion::none) {
      chain(work, sums, meanwhile, all_issued);
    } else if constexpr (Config::kPromotion == Promotion::mx && Config::kWidth <= 16) {
      add_narrow_mx_blocks(work, sums);
    } else if constexpr (Config::kPromotion == Promotion::mx) {
      add_mx_blocks(work, sums, meanwhile);
    } else {
#pragma unroll
      for (int index = 0; index < Config::kSums; ++index) sums[0][index] = 0;
      scales_.start_tile(work);
      int k_block = work.k_begin;
      const int k_end = held(work.k_end);
      // The inner loops go round for as long as the next stage has come in time.
      if constexpr (Config::kPairs) {
#pragma unroll 1
        while (k_block + 1 < k_end) {
          wait_for_block(k_block);
          bool full;
#pragma unroll 1
          do {
            full = add_two_blocks(k_block, sums, meanwhile);
            k_block += 2;
          } while (full & (k_block + 1 < k_end));
        }
      }
#pragma unroll 1
      while (k_block < k_end) {
        wait_for_block(k_block);
        bool full;
#pragma unroll 1
        do {
          full = add_block(k_block, sums, meanwhile);
        } while (full & (++k_block < k_end) & !Config::kPairs);
      }
    }
  }

  // Gives back the stages of a tile in which this warpgroup has no rows.
  __device__ void decline(const Work& work) {
#pragma unroll 1
    for (int k_block = work.k_begin; k_block < work.k_end; ++k_block) {
      ring_.wait_until_full();
      release_(ring_.stage());
      ring_.advance();
    }
  }

  // Passes over the stages of a tile that the other warpgroup takes.
  __device__ void skip(int k_blocks) { ring_.skip(k_blocks); }

  [[nodiscard]] __device__ const Stages& ring() const { return ring_; }

 private:
  using Factors = typename BlockScales<Config>::Factors;
  static constexpr int kPartColumns = Config::kWidth / Config::kParts;
  using Part = float[1][kPartColumns / 2];

  template <int kSlabs, int kCount>
  static __device__ void pin(float (&sums)[kSlabs][kCount]) {
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) ptx::pin(sums[slab]);
  }

  template <int kSlabs, int kCount>
  __device__ void start_step(float (&sums)[kSlabs][kCount], int step, int first_column, bool adds) const {
    constexpr int kRow16 = kTileK / 16;
    const uint32_t stage_16 = ring_.stage() * (Config::kOperandBytes / 16);
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
      ptx::wgmma<Config::kAFormat, Config::kBFormat>(
          sums[slab], ptx::swizzled_operand(a_16_ + stage_16 + slab * kWgmmaRows * kRow16 + 2 * step),
          ptx::swizzled_operand(b_16_ + stage_16 + first_column * kRow16 + 2 * step), adds);
    }
  }

  // Starts the four steps of the current stage, or some of them, on the columns from `first_column`.
  template <int kFirstStep = 0, int kSteps = 4, int kSlabs, int kCount>
  __device__ void issue(float (&sums)[kSlabs][kCount], int first_column, bool adds) const {
    pin(sums);
    ptx::wgmma_begin();
#pragma unroll
    for (int step = kFirstStep; step < kFirstStep + kSteps; ++step)
      start_step(sums, step, first_column, adds || step > kFirstStep);
    ptx::wgmma_commit();
  }

  // `fast`: one K block is always queued behind the one in work.
  template <class Task, class LastTask>
  __device__ void chain(const Work& work, Sums& sums, Task meanwhile, LastTask all_issued) {
    ring_.wait_until_full();
    issue(sums, 0, false);
    meanwhile();
#pragma unroll 1
    for (int k_block = work.k_begin + 1; k_block < work.k_end; ++k_block) {
      const int previous = ring_.stage();
      ring_.advance();
      ring_.wait_until_full();
      issue(sums, 0, true);
      ptx::wgmma_wait<1>();
      release_(previous);
      meanwhile();
    }
    all_issued();
    ptx::wgmma_wait<0>();
    pin(sums);
    release_(ring_.stage());
    ring_.advance();
  }

  // `fast` where stages are scarce, and other warpgroups keep the tensor core busy between two K blocks.
  __device__ void chain_in_turns(const Work& work, Sums& sums) {
#pragma unroll
    for (int index = 0; index < Config::kSums; ++index)
      sums[0][index] = 0;  // or they stay live between tiles
    const int k_end = held(work.k_end);
    int k_block = work.k_begin;
#pragma unroll 1
    do {
      ring_.wait_until_full();
#pragma unroll
      for (int column = 0; column < Config::kWidth; column += kPartColumns)
        issue(reinterpret_cast<Part&>(sums[0][column / 2]), column, k_block > work.k_begin);
      const int stage = ring_.stage();
      ring_.advance();
      ptx::wgmma_wait<0>();
      release_(stage);
    } while (++k_block < k_end);
    pin(sums);
  }

  __device__ void wait_for_block(int k_block) {
    ring_.wait_until_full();
    scales_.load(ring_.scales(), k_block);
  }

  // Moves on, and looks at the next stage while the tensor core works, so as not to keep it waiting
  // afterwards. Returns whether that stage is full.
  __device__ bool move_on(int next_k_block) {
    ring_.advance();
    const bool full = __all_sync(~0U, ring_.is_full());  // lanes must not part before a `wgmma`
    if (full) scales_.load(ring_.scales(), next_k_block);
    return full;
  }

  // The factors are worked out between two branches, or ptxas would move them to where the tensor core waits.
  template <class Task>
  __device__ bool add_block(int k_block, Sums& sums, Task meanwhile) {
    Part part;
    issue(part, 0, false);
    meanwhile();
    const Factors factors = scales_.factors();
    if constexpr (Config::kParts == 2) {
      static_assert(Config::kPromotion != Promotion::grouped);
      ptx::wgmma_wait<0>();
      promote(part, 0, factors, sums);
      issue(part, kPartColumns, false);
    }
    const int stage = ring_.stage();
    const bool full = move_on(k_block + 1);
    ptx::wgmma_wait<0>();
    release_(stage);
    promote(part, Config::kWidth - kPartColumns, factors, sums);
    return full;
  }

  // Both are drained before the loop goes round: ptxas serializes every `wgmma` if one's sums are read while
  // another is in flight across the back edge.
  template <class Task>
  __device__ bool add_two_blocks(int k_block, Sums& sums, Task meanwhile) {
    Part first, second;
    issue(first, 0, false);
    const Factors first_factors = scales_.factors();
    const int first_stage = ring_.stage();
    ring_.advance();
    wait_for_block(k_block + 1);
    issue(second, 0, false);
    meanwhile();
    const int second_stage = ring_.stage();
    ptx::wgmma_wait<1>();
    release_(first_stage);
    promote(first, 0, first_factors, sums);
    pin(sums);
    const Factors second_factors = scales_.factors();
    const bool full = move_on(k_block + 2);
    ptx::wgmma_wait<0>();
    release_(second_stage);
    promote(second, 0, second_factors, sums);
    return full;
  }

  // A narrow step is over long before its result can be read, so a K block's four make one round trip.
  __device__ void add_narrow_mx_blocks(const Work& work, Sums& sums) {
#pragma unroll
    for (int index = 0; index < Config::kSums; ++index) sums[0][index] = 0;
    const int k_end = held(work.k_end);
#pragma unroll 1
    for (int k_block = work.k_begin; k_block < k_end; ++k_block) {
      Part parts[Stage::kMxGroups];
      Factors factors[Stage::kMxGroups];
      ring_.wait_until_full();
      for (Part& part : parts) pin(part);
      ptx::wgmma_begin();
#pragma unroll
      for (int group = 0; group < Stage::kMxGroups; ++group) start_step(parts[group], group, 0, false);
      ptx::wgmma_commit();
#pragma unroll
      for (int group = 0; group < Stage::kMxGroups; ++group)
        factors[group] = scales_.factors(ring_.scales(), group);
      ptx::wgmma_wait<0>();
#pragma unroll
      for (int group = 0; group < Stage::kMxGroups; ++group) promote(parts[group], 0, factors[group], sums);
      pin(sums);
      release_(ring_.stage());
      ring_.advance();
    }
  }

  // Two parts take turns: one is promoted while the tensor core fills the other. A block's last part waits
  // for the next block's first step, so that no `wgmma` is in flight where the loop goes round.
  template <class Task>
  __device__ void add_mx_blocks(const Work& work, Sums& sums, Task meanwhile) {
#pragma unroll
    for (int index = 0; index < Config::kSums; ++index) sums[0][index] = 0;
    Part even, odd;
    const auto add_group = [&](Part& part, int group) {
      const Factors factors = scales_.factors(ring_.scales(), group);
      ptx::wgmma_wait<1>();
      promote(part, 0, factors, sums);
      pin(sums);
    };
    const auto add_three_groups = [&] {
      add_group(even, 0);
      issue<2, 1>(even, 0, false);
      add_group(odd, 1);
      issue<3, 1>(odd, 0, false);
      add_group(even, 2);
      ptx::wgmma_wait<0>();
    };
    ring_.wait_until_full();
    issue<0, 1>(even, 0, false);
    issue<1, 1>(odd, 0, false);
    add_three_groups();
    const int k_end = held(work.k_end);
#pragma unroll 1
    for (int k_block = work.k_begin + 1; k_block < k_end; ++k_block) {
      meanwhile();
      const Factors last = scales_.factors(ring_.scales(), 3);
      const int previous = ring_.stage();
      ring_.advance();
      ring_.wait_until_full();
      issue<0, 1>(even, 0, false);
      promote(odd, 0, last, sums);
      pin(sums);
      issue<1, 1>(odd, 0, false);
      release_(previous);
      add_three_groups();
    }
    promote(odd, 0, scales_.factors(ring_.scales(), 3), sums);
    __threadfence_block();  // the scales have been read
    release_(ring_.stage());
    ring_.advance();
  }

  static __device__ void promote(Part& part, int first_column, const Factors& factors, Sums& sums) {
    pin(part);
#pragma unroll
    for (int column = 0; column < kPartColumns; column += 8) {
      const float* from = part[0] + column / 2;
      float* to = sums[0] + (first_column + column) / 2;
      if constexpr (Config::kPromotion != Promotion::plain) {
        const float4 scale = factors.at(first_column + column);
        to[0] = fmaf(from[0], scale.x, to[0]);
        to[1] = fmaf(from[1], scale.y, to[1]);
        to[2] = fmaf(from[2], scale.z, to[2]);
        to[3] = fmaf(from[3], scale.w, to[3]);
      } else {
#pragma unroll
        for (int index = 0; index < 4; ++index) to[index] += from[index];
      }
    }
  }

  Stages ring_;
  Release release_;
  uint32_t a_16_;
  uint32_t b_16_;
  BlockScales<Config> scales_;
};

}  // namespace fp8bench::hopper
