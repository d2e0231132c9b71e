// Finishes and stores a warp's 16 rows of a tile one element at a time, which takes any alignment. The sums
// pass through the warp's strip, 32 columns at a time, so that a lane has a column.
#pragma once

#include "kernels/gemm/hopper/tile_scaling.cuh"
#include "kernels/ptx/special_registers.cuh"

namespace fp8bench::hopper {

template <class Config>
class ElementStores {
 public:
  using Sums = float[Config::kSums];

  __device__ ElementStores(const Arguments& arguments, uint32_t strip, const Seat& seat, const Work& work,
                           const TileScaling<Config>& scaling)
      : arguments_(arguments),
        scaling_(scaling),
        strip_(strip),
        w_scales_(Config::kScalesAtEnd ? scaling.share_w_scales() : 0),
        first_row_(work.m + seat.first_row),
        first_column_(work.n) {}

  __device__ void write(const Sums& sums) const {
    if (first_row_ >= arguments_.m) return;
    const float factor = arguments_.output.factor();
#pragma unroll 1
    for (int first = 0; first < min(Config::kTileN, arguments_.n - first_column_); first += 32) {
      const int lane = ptx::lane_id();  // anew, or all that follows from it would stay in registers
      __syncwarp();
      stage(first, lane, sums);
      __syncwarp();
      write_column(first + lane, lane, factor);
    }
  }

 private:
  static constexpr int kRowsAtOnce = Config::kPingpong ? 4 : 16;  // as there are registers

  [[nodiscard]] __device__ uint32_t address(int row, int column) const {
    return strip_ + (row * 32 + (column ^ (row % 4 * 8))) * 4;
  }

  // A chain of tests, since registers cannot be indexed at run time.
  template <int kFirst = 0>
  __device__ void stage(int first, int lane, const Sums& sums) const {
    if constexpr (kFirst + 32 < Config::kTileN) {
      if (first > kFirst) return stage<kFirst + 32>(first, lane, sums);
    }
#pragma unroll
    for (int column = 0; column < std::min(32, Config::kTileN - kFirst); column += 8) {
      const float* four = sums + (kFirst + column) / 2;
      ptx::store_float2(address(lane / 4, column + lane % 4 * 2), four[0], four[1]);
      ptx::store_float2(address(lane / 4 + 8, column + lane % 4 * 2), four[2], four[3]);
    }
  }

  __device__ void write_column(int within, int lane, float factor) const {
    const int column = first_column_ + within;
    const int rows = within < Config::kTileN && column < arguments_.n ? arguments_.m - first_row_ : 0;
    const float w_scale =
        Config::kScalesAtEnd ? ptx::load_float(w_scales_ + min(within, Config::kTileN - 1) * 4) : 1;
    const float bias = bias_value(arguments_, load_bias_bits(arguments_, column));
#pragma unroll 1
    for (int top = 0; top < kStripRows; top += kRowsAtOnce) {
      const Places places{first_of_row<Config>(arguments_, first_row_ + top) + column, arguments_.out_stride,
                          rows - top};
      float values[kRowsAtOnce];
      arguments_.output.load_c(values, places);
#pragma unroll
      for (int row = 0; row < kRowsAtOnce; ++row) {
        values[row] = fmaf(ptx::load_float(address(top + row, lane)), scaling_.x_scale(top + row) * w_scale,
                           bias + values[row]);
      }
      arguments_.output.store(values, factor, places);
    }
  }

  const Arguments& arguments_;
  const TileScaling<Config>& scaling_;
  uint32_t strip_;
  uint32_t w_scales_;
  int first_row_;
  int first_column_;
};

}  // namespace fp8bench::hopper
