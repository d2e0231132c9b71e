// The ways in which a warp of the portable GEMM sums its part of the tile. Where FP8 is multiplied as
// fp16, each value read costs a conversion, so both use what they read for as many products as they can.
#pragma once

#include "kernels/gemm/portable/layout.cuh"
#include "kernels/held_values.cuh"
#include "kernels/ptx/warp_mma.cuh"

namespace fp8bench::portable {

inline constexpr int kStepBytes = 32;  // of K, per mma
inline constexpr int kSteps = kTileK / kStepBytes;

// A warp's sums, in fragments of 16 x 8. A row of fragments is a strip.
template <class Shape, Fp8Format kX, Fp8Format kW, int kColumns>
struct WarpSums {
  static constexpr int kWarpsAcross = Shape::kN / kColumns;
  static constexpr int kRows = Shape::kM * kWarpsAcross / Shape::kWarps;
  static constexpr int kStrips = kRows / 16;
  static constexpr int kFragments = kColumns / 8;

  using Strip = float[kFragments][4];
  using Weights = std::uint32_t[kFragments / 2][4];  // of one step; an ldmatrix gives two fragments

  Strip strips[kStrips] = {};
  // The 16 bytes of x that this lane names to `ldmatrix`, in the first step and strip.
  std::uint32_t x_line = held_by_lane(swizzled(first_row() + lane() % 16, lane() / 16 * 16));

  __device__ static int first_row() {
    return kWarpsAcross == Shape::kWarps ? 0 : warp() / kWarpsAcross * kRows;
  }
  __device__ static int first_column() { return warp() % kWarpsAcross * kColumns; }

  __device__ static void read_weights(Weights& weights, const Stage<Shape>& stage, int step) {
    const int row = first_column() + lane() / 16 * 8 + lane() % 8;
    const std::uint32_t address =
        ptx::shared_address(stage.w) + swizzled(row, step * kStepBytes + lane() / 8 % 2 * 16);
#pragma unroll
    for (int pair = 0; pair < kFragments / 2; ++pair) {
      ptx::load_four_matrices(weights[pair], address + pair * 16 * kTileK);
    }
  }

  // Adds one step of one strip to `to`.
  __device__ void multiply(Strip& to, const Stage<Shape>& stage, const Weights& weights, int step,
                           int strip) const {
    const std::uint32_t offset = x_line ^ step * kStepBytes;
    std::uint32_t x[4];
    ptx::load_four_matrices(x, ptx::shared_address(stage.x) + offset + strip * 16 * kTileK);
#pragma unroll
    for (int j = 0; j < kFragments; ++j) {
      const std::uint32_t(&pair)[4] = weights[j / 2];
      ptx::mma_m16n8k32<kX, kW>(to[j], x, pair[j % 2 * 2], pair[j % 2 * 2 + 1]);
    }
  }
};

// Square sums, or nearly, that stay in the tensor core for all of K. Needs fp32 sums there, and no block
// scales.
template <class Shape, Fp8Format kX, Fp8Format kW>
struct RunningSums : WarpSums<Shape, kX, kW, 256 / Shape::kWarps> {
  using Base = WarpSums<Shape, kX, kW, 256 / Shape::kWarps>;

  __device__ void add(const Stage<Shape>& stage) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      typename Base::Weights weights;
      Base::read_weights(weights, stage, step);
#pragma unroll
      for (int strip = 0; strip < Base::kStrips; ++strip)
        Base::multiply(this->strips[strip], stage, weights, step, strip);
    }
  }
};

// A quarter of the tile's columns, to which each K block's product is added with its scales. The shape is
// narrow because the weights of a whole K block must stay in registers.
template <class Shape, Fp8Format kX, Fp8Format kW, bool kGrouped = false>
struct PromotedSums : WarpSums<Shape, kX, kW, Shape::kN / 4> {
  using Base = WarpSums<Shape, kX, kW, Shape::kN / 4>;

  int rows;  // of the tile, within the output
  int first_scale = held_by_lane(Base::first_row() + lane() / 4);

  __device__ void add(const Stage<Shape>& stage) {
    typename Base::Weights weights[kSteps];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) Base::read_weights(weights[step], stage, step);
#pragma unroll
    for (int strip = 0; strip < Base::kStrips; ++strip) {
      // Besides saving work, the branch keeps the assembler from overlapping strips until registers spill.
      if (strip > 0 && Base::first_row() + strip * 16 >= rows) break;
      typename Base::Strip parts = {};
#pragma unroll
      for (int step = 0; step < kSteps; ++step) Base::multiply(parts, stage, weights[step], step, strip);
      promote(parts, stage, strip);
    }
  }

  __device__ void promote(const typename Base::Strip& parts, const Stage<Shape>& stage, int strip) {
    const int row = first_scale + strip * 16;
    const float x_scales[2] = {stage.x_scales[row], stage.x_scales[row + 8]};
    const float* w_scales = stage.w_scales + (kGrouped ? Base::first_column() + lane() % 4 * 2 : 0);
    typename Base::Strip& sums = this->strips[strip];
#pragma unroll
    for (int j = 0; j < Base::kFragments; ++j) {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        sums[j][i] = fmaf(parts[j][i], x_scales[i / 2] * w_scales[kGrouped ? 8 * j + i % 2 : 0], sums[j][i]);
    }
  }
};

// The same, for MXFP8, where each step is promoted with scales of its own.
template <class Shape, Fp8Format kX, Fp8Format kW>
struct MxSums : WarpSums<Shape, kX, kW, Shape::kN / 4> {
  using Base = WarpSums<Shape, kX, kW, Shape::kN / 4>;
  int rows;
  int steps_left;  // the scales of those past the end of K may be anything

  __device__ void add(const Stage<Shape>& stage) {
#pragma unroll 1
    for (int step = 0; step < min(steps_left, kSteps); ++step) add_step(stage, step);
    steps_left -= kSteps;
  }

  __device__ void add_step(const Stage<Shape>& stage, int step) {
    const auto scale = [&](const float* words, int row) {
      return scale_in_word(__float_as_uint(words[row]), step);
    };
    typename Base::Weights weights;
    Base::read_weights(weights, stage, step);
    float w_scales[Base::kFragments][2];
#pragma unroll
    for (int i = 0; i < 2 * Base::kFragments; ++i)
      w_scales[i / 2][i % 2] =
          scale(stage.w_scales, Base::first_column() + i / 2 * 8 + lane() % 4 * 2 + i % 2);
#pragma unroll
    for (int strip = 0; strip < Base::kStrips; ++strip) {
      const int top = Base::first_row() + strip * 16;
      if (strip > 0 && top >= rows) break;
      typename Base::Strip parts = {};
      Base::multiply(parts, stage, weights, step, strip);
      const float x_scales[] = {scale(stage.x_scales, top + lane() / 4),
                                scale(stage.x_scales, top + lane() / 4 + 8)};
#pragma unroll
      for (int i = 0; i < 4 * Base::kFragments; ++i) {
        float& sum = this->strips[strip][i / 4][i % 4];
        sum = fmaf(parts[i / 4][i % 4], x_scales[i % 4 / 2] * w_scales[i / 4][i % 2], sum);
      }
    }
  }
};

}  // namespace fp8bench::portable
