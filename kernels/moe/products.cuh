// How the math threads multiply a job. The operands are swapped, so that its few rows go on the narrow side
// of `wgmma`. The order of operations is the one that kernels/arithmetic.hpp declares.
#pragma once

#include "kernels/grouped/hopper/epilogue.cuh"
#include "kernels/moe/dealer.cuh"
#include "kernels/moe/x_rows.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace fp8bench::moe {

// As in grouped/hopper/config.cuh.
template <class KindOf, int kWidthOf>
struct Method : KindOf {
  using Kind = KindOf;
  static constexpr bool kSwapped = true;
  static constexpr int kWidth = kWidthOf;
  static constexpr int kSums = kWidth / 2;
};

// Adds the ring's stages to a tile's sums, for K blocks whose x has been fetched.
template <class Method>
class StageAdder {
 public:
  using Sums = float[Method::kSums];

  // `k_place` is the first K block, counted from where a row's scales of w begin in their 16 bytes.
  template <class X>
  __device__ StageAdder(Ring& ring, const Seat& seat, const X& x, int k_place)
      : ring_(ring),
        release_(ring.empty(0), 1),
        w_16_(ptx::operand_address_16(ring.shared() + seat.warpgroup() * kWgmmaRows * kTileK)),
        x_16_(ptx::operand_address_16(x.values())),
        x_scales_(x.scales() + seat.column * 4),
        pitch_(x.pitch()),
        k_place_(k_place) {}

  // With `accumulates` the tensor core adds them all itself. Otherwise narrow tiles have two in work at a
  // time.
  __device__ void add(int count, bool accumulates, Sums& sums) {
    if (!Method::kScaled && accumulates) {
#pragma unroll 1
      for (; count > 0; --count) {
        const Issued issued = issue(sums, true);
        ptx::wgmma_wait<0>();
        ptx::pin(sums);
        release_(issued.stage);
      }
      return;
    }
#pragma unroll 1
    for (; kPairs && count > 1; count -= 2) {
      Sums first, second;
      const Issued of_first = issue(first, false), of_second = issue(second, false);
      ptx::wgmma_wait<0>();
      promote(first, of_first, sums);
      promote(second, of_second, sums);
    }
#pragma unroll 1
    for (; count > 0; --count) {
      Sums part;
      const Issued issued = issue(part, false);
      ptx::wgmma_wait<0>();
      promote(part, issued, sums);
    }
  }

 private:
  static constexpr bool kPairs = Method::kWidth <= 8;

  struct Issued {
    int stage;
    float w_scale;
    uint32_t x_scales;
  };

  __device__ Issued issue(Sums& part, bool adds) {
    ring_.wait_until_full();
    const uint32_t w_scale =
        ring_.scales() + Stages::kWScaleOffset + (k_place_++ & (Stage::kWScaleColumns - 1)) * 4;
    const Issued issued{ring_.stage(), Method::kScaled ? ptx::load_float(w_scale) : 1, x_scales_};
    ptx::pin(part);
    ptx::wgmma_begin();
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      ptx::wgmma<Element::e4m3, Element::e4m3>(
          part, ptx::swizzled_operand(w_16_ + ring_.stage() * (Stages::kOperandBytes / 16) + 2 * step),
          ptx::swizzled_operand(x_16_ + 2 * step), adds || step > 0);
    }
    ptx::wgmma_commit();
    ring_.advance();
    x_16_ += pitch_ * (kTileK / 16);
    x_scales_ += pitch_ * 4;
    return issued;
  }

  __device__ void promote(Sums& part, const Issued& issued, Sums& sums) const {
    ptx::pin(part);
#pragma unroll
    for (int index = 0; index < Method::kSums; index += 4) {
      const float2 x_scales =
          Method::kScaled ? ptx::load_float2(issued.x_scales + index * 2 * 4) : float2{1, 1};
#pragma unroll
      for (int at = index; at < index + 4; ++at)
        sums[at] = fmaf(part[at], (at % 2 == 0 ? x_scales.x : x_scales.y) * issued.w_scale, sums[at]);
    }
    release_(issued.stage);
  }

  Ring& ring_;
  hopper::Release release_;
  uint32_t w_16_;
  uint32_t x_16_;
  uint32_t x_scales_;
  int pitch_;
  int k_place_;
};

// The mailbox of a row's runs of K, each of which has N sums.
template <int kProduct>
__device__ uint32_t* runs_of(const Arguments& arguments, int row) {
  const Cut& cut = arguments.plan.cuts[kProduct];
  return arguments.workspace + (cut.runs + row * cut.splits * arguments.gemms[kProduct].n);
}

template <int kProduct, int kSums>
__device__ void post_run(const Arguments& arguments, const Seat& seat, const Job& job, const Tile& tile,
                         const float (&sums)[kSums]) {
  const int n = arguments.gemms[kProduct].n, column = tile.n + seat.row;
#pragma unroll
  for (int index = 0; index < kSums; ++index) {
    const int row = seat.column + index / 4 * 8 + index % 2, across = index / 2 % 2 * 8;
    if (row < tile.rows && column + across < n)
      post<1>(runs_of<kProduct>(arguments, tile.m + row) + job.split * n + column + across,
              {__float_as_uint(sums[index])});
  }
}

// The second product's results are mailed as well, for the weighted sum.
template <int kProduct, int kCount>
__device__ void store_results(const Arguments& arguments, int row, int column, const Words<kCount>& pairs) {
  const Gemm& gemm = arguments.gemms[kProduct];
  if constexpr (kProduct == 1)
    post(arguments.workspace + (arguments.plan.results + row * (gemm.n / 2) + column / 2), pairs);
  ptx::store_words(static_cast<std::uint16_t*>(gemm.buffers.out) + row * gemm.out_stride + column, pairs.word,
                   ptx::l2_policy(false));
}

template <class Method, int kProduct>
__device__ void store_tile(const Arguments& arguments, const Seat& seat, const Tile& tile,
                           const float (&sums)[Method::kSums]) {
  const int column = tile.n + seat.first_row + hopper::traded_column(seat.lane);
#pragma unroll
  for (int index = 0; index < Method::kSums; index += 4) {
    const auto turned = [&](int at) {
      return ptx::transposed(pack_pair(Method::kWide, sums[at], sums[at + 1]));
    };
    Words<2> pairs{turned(index), turned(index + 2)};
    hopper::trade(seat.lane, 1, pairs.word[0], pairs.word[1]);
    const int row = index * 2 + seat.lane / 4;
    if (row < tile.rows && column < arguments.gemms[kProduct].n)
      store_results<kProduct>(arguments, tile.m + row, column, pairs);
  }
}

// It stores the unit's results, or where K is split it mails its own run's sums.
template <class Method, int kProduct>
__device__ void multiply_tiles(const Arguments& arguments, Ring& ring, const Seat& seat, const Job& job,
                               const Tile& first, XRows<typename Method::Kind, kProduct>& x) {
  using namespace hopper::grouped;
  const Gemm& gemm = arguments.gemms[kProduct];
  const Run whole = run_of<kProduct>(arguments, job);
  for_each_tile<kProduct>(arguments, first, [&](const Tile& tile) {
    const int skew = skew_of(first_w_scale<Method::kScaled>(gemm, tile));
    float sums[Method::kSums] = {};
    Run run = whole;
#pragma unroll 1
    do {
      const int end = x.fetch(run);
      StageAdder<Method>(ring, seat, x, skew + run.begin).add(end - run.begin, arguments.accumulates, sums);
      run.begin = end;
    } while (run.begin < run.end);
    if (arguments.plan.cuts[kProduct].splits > 1) {
      post_run<kProduct>(arguments, seat, job, tile, sums);
    } else {
      if (!Method::kScaled || kProduct == 0)  // the second has no bias
        finish_sums<Method>(gemm, {x.scales(), ring.previous_scales() + Stages::kWScaleOffset + skew * 4},
                            seat, tile, sums);
      store_tile<Method, kProduct>(arguments, seat, tile, sums);
    }
    __syncwarp();
  });
}

template <class Kind, int kProduct>
__device__ void multiply(const Arguments& arguments, const Routes& routes, Ring& ring, const Seat& seat,
                         const Queue& queue, const Job& job, const Tile& first) {
  XRows<Kind, kProduct> x(arguments, routes, first, ring.shared() - Stages::kOffset);
  x.fetch(run_of<kProduct>(arguments, job));
  if (kProduct == 1 && threadIdx.x == 0) queue.ask();
  __syncwarp();
  if (first.rows <= 8) {
    multiply_tiles<Method<Kind, 8>>(arguments, ring, seat, job, first, x);
  } else {
    multiply_tiles<Method<Kind, kGroupRows>>(arguments, ring, seat, job, first, x);
  }
}

}  // namespace fp8bench::moe
