// The main loop of a mixed product. Each warp takes its rows of w from the stage, makes bf16 of them with
// their MXFP8 scales, and gives them to the tensor core from its registers. x lies as gemm/mx/widen.hpp says.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/mx_scales.cuh"
#include "kernels/ptx/global_memory.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace fp8bench::hopper {

// The scales of a thread's two rows of w, a word for each K block. The four lanes that share these rows each
// fetch one of a turn's four K blocks.
class WeightScales {
 public:
  __device__ WeightScales(const Arguments& arguments, const Seat& seat, const Work& work)
      : step_(arguments.w_mx.per_k_block),
        groups_(arguments.mx_groups),
        last_(work.k_end - 1),
        place_(seat.lane % kTurn) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = min(work.n + seat.row + 8 * half, arguments.n - 1) >> arguments.w_mx.row_shift;
      rows_[half] = reinterpret_cast<const std::uint8_t*>(arguments.buffers.w_scales) +
                    arguments.w_mx.index.of_row(row);
    }
    ask(work.k_begin);
  }

  // Call this for each K block in order. `done` counts the blocks of this run that came before it.
  [[nodiscard]] __device__ uint2 take(int k_block, int done) const {
    const uint32_t real = real_bytes(groups_ - k_block * Stage::kMxGroups);
    return {__shfl_sync(~0U, words_[0], done, kTurn) & real, __shfl_sync(~0U, words_[1], done, kTurn) & real};
  }

  // Call this after take(). The next turn's words are loaded in place, since a copy would wait for them.
  __device__ void refill(int k_block, int done) {
    if (done % kTurn == kTurn - 1) ask(k_block + 1);
  }

 private:
  static constexpr int kTurn = 4;

  // A K block is shorter than memory's latency, so L2 is asked for what lies further on.
  __device__ void ask(int first) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto word = [&](int k_block) {
        return rows_[half] + int64_t{min(k_block + place_, last_)} * step_;
      };
      words_[half] = __ldcg(reinterpret_cast<const uint32_t*>(word(first)));
      ptx::prefetch_line(word(first + kTurn));
    }
  }

  int step_;
  int groups_;
  int last_;
  int place_;
  const std::uint8_t* rows_[2];
  uint32_t words_[2];
};

template <class Config>
class MixedMultiplier {
 public:
  __device__ MixedMultiplier(const Arguments& arguments, const Ring<Config>& ring, const Seat& seat,
                             const Work& work)
      : ring_(ring),
        release_(ring.empty(0), 1),
        scales_(arguments, seat, work),
        x_16_(held(ptx::operand_address_16(ring.shared()))),
        w_line_(Config::kWOffset + (seat.first_row + seat.lane % 16) * kTileK +
                ((seat.lane / 16) ^ (seat.lane % 8)) * 16) {}

  // Two sets of registers take turns: one is filled while the tensor core reads the other. ptxas serializes
  // every `wgmma` if one is in flight where the loop goes round. So each turn ends with a wait, and widens
  // the next K block's first group before it. After the last block, that group is stale data and is never
  // used.
  __device__ void multiply(const Work& work, float (&sums)[Config::kSums]) {
#pragma unroll
    for (float& sum : sums) sum = 0;
    ptx::pin(sums);
    Group groups[2];
    uint32_t bytes[Stage::kMxGroups][4];
    uint2 scales;
    const int k_blocks = held(work.k_end - work.k_begin);
    const auto read_block = [&](int done) {
      scales = scales_.take(work.k_begin + done, done);
      if (done < k_blocks) ring_.wait_until_full();
#pragma unroll
      for (int group = 0; group < Stage::kMxGroups; ++group)
        ptx::load_four_matrices(bytes[group], ring_.operands() + (w_line_ ^ (group * kMxGroup)));
    };
    read_block(0);
    widen(bytes[0], scales, 0, groups[0]);
#pragma unroll 1
    for (int done = 1; done <= k_blocks; ++done) {
      issue(groups[0], 0, sums);
#pragma unroll
      for (int group = 1; group < Stage::kMxGroups; ++group) {
        if (group > 1) ptx::wgmma_wait<1>();
        widen(bytes[group], scales, group, groups[group % 2]);
        issue(groups[group % 2], group, sums);
      }
      const int stage = ring_.stage();
      ring_.advance();
      read_block(done);
      ptx::wgmma_wait<1>();
      widen(bytes[0], scales, 0, groups[0]);
      scales_.refill(work.k_begin + done, done);
      ptx::wgmma_wait<0>();
      release_(stage);
    }
    ptx::pin(sums);
  }

 private:
  using Group = uint32_t[2][4];  // two steps of 16

  static __device__ void widen(const uint32_t (&bytes)[4], uint2 scales, int group, Group& to) {
    const uint32_t selector = 0x4040 + 0x0101 * group;
    const uint32_t of_row[] = {two_scales(scales.x, selector), two_scales(scales.y, selector)};
#pragma unroll
    for (int step = 0; step < 2; ++step) {
#pragma unroll
      for (int index = 0; index < 4; ++index) {
        to[step][index] =
            widened_pair<Fp8Format::e4m3>(bytes[2 * step + index % 2], index / 2, of_row[index % 2]);
        asm volatile("" : "+r"(to[step][index])::"memory");
      }
    }
  }

  __device__ void issue(const Group& w, int group, float (&sums)[Config::kSums]) const {
    const uint32_t x_16 = x_16_ + ring_.stage() * (Config::kOperandBytes / 16) +
                          group / 2 * (Config::kTileM * kTileK / 16) + group % 2 * 4;
    ptx::wgmma_begin();
#pragma unroll
    for (int step = 0; step < 2; ++step) ptx::wgmma(sums, w[step], ptx::swizzled_operand(x_16 + 2 * step));
    ptx::wgmma_commit();
  }

  Ring<Config> ring_;
  Release release_;
  WeightScales scales_;
  uint32_t x_16_;
  uint32_t w_line_;  // the 16 bytes that this lane names to `ldmatrix`, in a stage's first group
};

}  // namespace fp8bench::hopper
