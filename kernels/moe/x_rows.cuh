// A job's rows of x, in shared memory. The math threads fetch them all at once, unless they are too many.
#pragma once

#include <cuda/std/bit>

#include "kernels/moe/jobs.cuh"
#include "kernels/ptx/tma.cuh"

namespace fp8bench::moe {

// A wide `wgmma` reads past the rows, for sums that nobody uses.
__device__ inline float* shared_x_scales() {
  __shared__ __align__(8) float scales[Stages::kXRows + kGroupRows];
  return scales;
}

// Rows lie a power of two apart, and at least the 8 that are swizzled together.
__device__ inline int shift_for(int rows) { return 32 - __clz(max(rows, 8) - 1); }

template <class Kind, int kProduct>
class XRows {
 public:
  __device__ XRows(const Arguments& arguments, const Routes& routes, const Tile& tile, uint32_t values)
      : arguments_(arguments),
        routes_(routes),
        first_row_(tile.m),
        rows_(tile.rows),
        values_(values),
        row_shift_(shift_for(tile.rows)) {}

  // Makes sure of the run's first K block, and returns the end of those that are there with it.
  __device__ int fetch(Run run) {
    const int count = min(Stages::kXRows >> row_shift_, run.end - run.begin);
    if (run.begin != first_) {
      first_ = run.begin;
      sync_math();
      if (rows_ > 0) copy(count);
      ptx::publish_to_copy_engine();
      sync_math();
    }
    return first_ + count;
  }

  // Of the first K block that was fetched. The next one's lie pitch() rows on.
  [[nodiscard]] __device__ uint32_t values() const { return values_; }
  [[nodiscard]] __device__ uint32_t scales() const { return ptx::shared_address(shared_x_scales()); }
  [[nodiscard]] __device__ int pitch() const { return 1 << row_shift_; }

 private:
  static constexpr int kPieces = kTileK / 16;  // of a K block
  static constexpr int kShare = 8;             // the most pieces of a thread
  static_assert(Stages::kXRows == kMathThreads && kShare == kPieces);

  // A thread takes the same piece of up to kShare rows, and at most one scale.
  struct Share {
    int block;  // among those that are fetched
    int column;
    int first_row;
    int row_step;
    bool has_piece;  // in x. Past K it is zeros, since a stale NaN would survive the zeros of w there.
    bool has_place;
    int scale_row;
    int scale_block;
    bool has_scale;

    [[nodiscard]] __device__ int row(int turn) const { return first_row + turn * row_step; }
  };

  static __device__ int thread() { return static_cast<int>(threadIdx.x); }
  [[nodiscard]] __device__ const Gemm& gemm() const { return arguments_.gemms[kProduct]; }

  __device__ void copy(int count) const {
    const int block = thread() / kPieces & ((Stages::kXRows >> row_shift_) - 1);
    const int column = (first_ + block) * kTileK + thread() % kPieces * 16;
    const int scale_row = thread() & (pitch() - 1), scale_block = thread() >> row_shift_;
    const Share share{.block = block,
                      .column = column,
                      .first_row = thread() << row_shift_ >> 11,
                      .row_step = pitch() / kShare,
                      .has_piece = block < count && column < gemm().k,
                      .has_place = block < count,
                      .scale_row = scale_row,
                      .scale_block = scale_block,
                      .has_scale = scale_row < rows_ && scale_block < (Kind::kScaled ? count : 1)};
    if constexpr (kProduct == 1) {
      if (rows_ == 1) {
        receive<1>(share);
      } else {
        rows_ <= 4 ? receive<4>(share) : receive<kShare>(share);
      }
    } else if constexpr (Kind::kScaled) {
      if (__any_sync(~0U, share.has_place)) quantize(share);
    } else {
      load(share);
    }
    __syncwarp();
  }

  __device__ void keep(const Share& share, int row, const Words<4>& piece) const {
    if (row >= rows_ || !share.has_place) return;
    ptx::store_int4(values_ + ((share.block << row_shift_) + row) * kTileK + (thread() ^ row) % kPieces * 16,
                    cuda::std::bit_cast<int4>(piece));
  }

  // The SwiGLU's result, as soon as it has come.
  template <int kRows>
  __device__ void receive(const Share& share) const {
    const auto mail_of = [&](int row) { return arguments_.hidden_mail(routes_.turn, first_row_ + row); };
    // A thread that has no scale or no piece reads the first.
    const int of_scales = gemm().k_blocks * kTileK / 4 + (Kind::kScaled ? first_ : 0);
    const uint32_t* of_scale =
        share.has_scale ? mail_of(share.scale_row) + of_scales + share.scale_block : mail_of(0) + of_scales;
    const int column = share.has_piece ? share.column : first_ * kTileK;
    if (!__any_sync(~0U, share.has_scale || (share.has_place && share.row(0) < rows_))) return;
    Letters<1, 1> scale;
    Letters<kRows, 4> pieces;
    do {
      scale.ask([&](int /*letter*/) { return of_scale; });
      pieces.ask([&](int turn) { return mail_of(min(share.row(turn), rows_ - 1)) + column / 4; });
    } while (!(scale.are_there() & pieces.are_there()));
#pragma unroll
    for (int turn = 0; turn < kRows; ++turn)
      keep(share, share.row(turn), share.has_piece ? pieces[turn] : Words<4>{});
    if (share.has_scale) shared_x_scales()[thread()] = __uint_as_float(scale[0].word[0]);
  }

  // Tokens that the previous kernel has quantized.
  __device__ void load(const Share& share) const {
    const GemmBuffers& buffers = gemm().buffers;
    Words<4> pieces[kShare] = {};
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) {
      if (share.has_piece && share.row(turn) < rows_)
        ptx::load_relaxed(pieces[turn].word,
                          buffers.x + token_of(share.row(turn)) * gemm().x_stride + share.column);
    }
    if (share.has_scale)
      shared_x_scales()[thread()] =
          __ldcg(buffers.x_scales + (gemm().x_scale_per_row ? token_of(share.scale_row) : 0));
#pragma unroll
    for (int turn = 0; turn < kShare; ++turn) keep(share, share.row(turn), pieces[turn]);
  }

  // Wide tokens, to the bytes and scales that quantize_groups() gives. Many jobs do the same here, which is
  // quicker than waiting for one that does it for all.
  __device__ void quantize(const Share& share) const {
    const auto load_row = [&](int row, Words<4>(&vectors)[2]) {
      vectors[0] = vectors[1] = {};
      if (!share.has_piece || row >= rows_) return;
      const std::uint16_t* from =
          arguments_.wide_tokens + token_of(row) * arguments_.wide_stride + share.column;
      ptx::load_relaxed(vectors[0].word, from);
      ptx::load_relaxed(vectors[1].word, from + 8);
    };
    Words<4> next[2], after[2];
    load_row(share.row(0), next);
    load_row(share.row(1), after);
#pragma unroll 1
    for (int row = share.row(0); row < rows_; row += share.row_step) {
      Words<4> low = next[0], high = next[1], largest = {};
      next[0] = after[0];
      next[1] = after[1];
      load_row(row + 2 * share.row_step, after);
      quantizer::widen_to<Kind::kWide>(largest, low);
      quantizer::widen_to<Kind::kWide>(largest, high);
      const quantizer::Scale scale = arguments_.rule.scale_for(
          quantizer::amax_of_lanes(quantizer::amax_of<Kind::kWide>(largest), kPieces));
      const quantizer::Encoding encoding{.apply = arguments_.rule.encoding().apply};
      quantizer::encode_vector<Kind::kWide>(low, quantizer::SameFactor{scale.factor}, encoding);
      quantizer::encode_vector<Kind::kWide>(high, quantizer::SameFactor{scale.factor}, encoding);
      keep(share, row, {low.word[0], low.word[1], high.word[0], high.word[1]});
      if (share.has_place && thread() % kPieces == 0)
        shared_x_scales()[(share.block << row_shift_) + row] = scale.stored;
    }
  }

  [[nodiscard]] __device__ int token_of(int row) const { return routes_.row_tokens[first_row_ + row]; }

  const Arguments& arguments_;
  const Routes& routes_;
  int first_row_;
  int rows_;
  uint32_t values_;
  int row_shift_;
  int first_ = -1;
};

}  // namespace fp8bench::moe
