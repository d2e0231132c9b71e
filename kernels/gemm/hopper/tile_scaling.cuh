// Applies scales and bias to a slab of the persistent kernel's sums.
#pragma once

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/gemm/hopper/tile_inputs.cuh"

namespace fp8bench::hopper {

// Constructed before a tile's main loop, which hides the time that the scales take to arrive.
template <class Config>
class TileScaling {
 public:
  using Sums = float[Config::kSums];

  __device__ TileScaling(const Arguments& arguments, uint32_t shared, const Seat& seat, const Work& work)
      : arguments_(arguments), shared_(shared), seat_(seat), first_column_(work.n) {
    if constexpr (Config::kScalesAtEnd) {
      x_scales_ = {load_x_scale(arguments, work.m + seat.row, Config::batch()),
                   load_x_scale(arguments, work.m + seat.row + 8, Config::batch())};
      const int column = work.n + min(own_column(), Config::kTileN - 2);
      w_scales_ = {load_w_scale(arguments, column, Config::batch()),
                   load_w_scale(arguments, column + 1, Config::batch())};
    }
  }

  // Scales the sums, and then calls `finish()`. Each branch has its own call, since joining them first would
  // cost more registers than there are.
  template <class Finish>
  __device__ void apply(Sums& sums, Finish finish) const {
    const bool biased = arguments_.buffers.bias != nullptr;
    if constexpr (!Config::kScalesAtEnd) {
      if (biased) add_bias(sums, [](int /*column*/) { return float4{1, 1, 1, 1}; });
      finish();
    } else if (biased || arguments_.w_scale_per_row) {
      const uint32_t w_scales = share_w_scales() + seat_.column * 4;
      const auto scales = [&](int column) { return products(ptx::load_float2(w_scales + column * 4)); };
      if (biased) {
        add_bias(sums, scales);
        finish();
      } else {
        multiply(sums, scales);
        finish();
      }
    } else {
      multiply(sums, [&](int /*column*/) { return products(w_scales_); });
      finish();
    }
  }

  // Likewise, with `c(column)` added to the bias. `done(column)` follows each 8 columns.
  template <class Addends, class Done>
  __device__ void apply_adding(Sums& sums, Addends c, Done done) const {
    const uint32_t w_scales = Config::kScalesAtEnd ? share_w_scales() + seat_.column * 4 : 0;
    const auto scales = [&](int column) {
      return Config::kScalesAtEnd ? products(ptx::load_float2(w_scales + column * 4)) : float4{1, 1, 1, 1};
    };
    add_bias(sums, scales, c, done);
  }

  // From all of a warpgroup. Returns where the scales of the tile's columns then are.
  __device__ uint32_t share_w_scales() const {
    const uint32_t vector =
        shared_ + arguments_.schedule.shared.vectors + seat_.warpgroup() * Config::kTileN * 4;
    ptx::sync_threads(1 + seat_.warpgroup(), kWarpgroupThreads);  // the last tile's scales have been read
    if (own_column() < Config::kTileN) ptx::store_float2(vector + own_column() * 4, w_scales_.x, w_scales_.y);
    ptx::sync_threads(1 + seat_.warpgroup(), kWarpgroupThreads);
    return vector;
  }

  // From all of a warp, whose rows must all be among its upper 8, or all among the lower.
  [[nodiscard]] __device__ float x_scale(int row) const {
    return Config::kScalesAtEnd ? __shfl_sync(~0U, row < 8 ? x_scales_.x : x_scales_.y, 4 * row) : 1;
  }

 private:
  // The pair of columns whose scales this thread fetches for its warpgroup.
  static __device__ int own_column() { return static_cast<int>(threadIdx.x % kWarpgroupThreads) * 2; }

  [[nodiscard]] __device__ float4 products(float2 w) const {
    return {x_scales_.x * w.x, x_scales_.x * w.y, x_scales_.y * w.x, x_scales_.y * w.y};
  }

  // `scales(column)` gives the factors of the four sums in that group of 8 columns.
  template <class Scales>
  static __device__ void multiply(Sums& sums, Scales scales) {
#pragma unroll
    for (int column = 0; column < Config::kTileN; column += 8) {
      const float4 scale = scales(column);
      float* four = sums + column / 2;
      four[0] *= scale.x;
      four[1] *= scale.y;
      four[2] *= scale.z;
      four[3] *= scale.w;
    }
  }

  template <class Scales>
  __device__ void add_bias(Sums& sums, Scales scales) const {
    add_bias(
        sums, scales,
        [](int /*column*/) {
          return float4{-0.0F, -0.0F, -0.0F, -0.0F};
        },
        [](int /*column*/) {});
  }

  // Each lane fetches one in 32 of the tile's biases, and the warp hands them round.
  template <class Scales, class Addends, class Done>
  __device__ void add_bias(Sums& sums, Scales scales, Addends addends, Done done) const {
    constexpr int kFetched = ceil_div(Config::kTileN, 32);
    float fetched[kFetched];
#pragma unroll
    for (int index = 0; index < kFetched; ++index) {
      fetched[index] =
          bias_value(arguments_, load_bias_bits(arguments_, first_column_ + index * 32 + seat_.lane));
    }
#pragma unroll
    for (int column = 0; column < Config::kTileN; column += 8) {
      const float left = __shfl_sync(~0U, fetched[column / 32], column % 32 + seat_.column);
      const float right = __shfl_sync(~0U, fetched[column / 32], column % 32 + seat_.column + 1);
      const float4 scale = scales(column), c = addends(column);
      float* four = sums + column / 2;
      four[0] = fmaf(four[0], scale.x, left + c.x);
      four[1] = fmaf(four[1], scale.y, right + c.y);
      four[2] = fmaf(four[2], scale.z, left + c.z);
      four[3] = fmaf(four[3], scale.w, right + c.w);
      done(column);
    }
  }

  const Arguments& arguments_;
  uint32_t shared_;
  const Seat& seat_;
  int first_column_;
  float2 x_scales_;
  float2 w_scales_;
};

}  // namespace fp8bench::hopper
