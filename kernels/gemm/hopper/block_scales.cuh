// A stage's block scales, as a math thread needs them to promote its sums.
#pragma once

#include <numeric>
#include <type_traits>

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace fp8bench::hopper {

// Where a thread's scales lie among a stage's.
template <class Config>
class ScalePlaces {
 public:
  // w's scale is the same in all lanes, but in a uniform register the warp would have to wait for it at once.
  __device__ explicit ScalePlaces(int x_index)
      : x_(held_by_lane(x_index * 4)), w_(held_by_lane(Config::kWScaleOffset)) {}

  [[nodiscard]] __device__ uint32_t x(uint32_t scales) const { return scales + x_; }
  [[nodiscard]] __device__ uint32_t w(uint32_t scales, int row, int k_block) const {
    return scales + (k_block & (Stage::kWScaleColumns - 1)) * 4 + w_ + row * Stage::kWScaleColumns * 4;
  }

 private:
  uint32_t x_;
  uint32_t w_;
};

// Each kind of scales has two steps. load() reads a stage's, ahead of its `wgmma`s if it can. factors() is
// called while those run, and its result gives the factors of the four sums at each multiple of 8 columns.

// For x on the 64-row side. All is read and used before the stage is given back.
template <class Config>
class RowScales {
  // The columns between the places in a tile where w's scale can change.
  static constexpr int kStep = std::gcd(Config::kTileN, kScaleBlock);
  static constexpr int kSteps = Config::kTileN / kStep;

 public:
  struct Factors {
    float products[2 * kSteps];

    [[nodiscard]] __device__ float4 at(int column) const {
      const float upper = products[column / kStep * 2], lower = products[column / kStep * 2 + 1];
      return {upper, upper, lower, lower};
    }
  };

  __device__ RowScales(const Seat& seat, int skew) : places_(seat.row + skew) {}

  __device__ void start_tile(const Work& work) {
    if constexpr (kStep < kScaleBlock) offset_ = held_by_lane(work.n % kScaleBlock);
  }

  __device__ void load(uint32_t scales, int k_block) {
    upper_ = ptx::load_float(places_.x(scales));
    lower_ = ptx::load_float(places_.x(scales) + 8 * 4);
#pragma unroll
    for (int row = 0; row < Config::kWScaleRows; ++row) {
      w_scales_[row] = ptx::load_float(places_.w(scales, row, k_block));
    }
  }

  [[nodiscard]] __device__ Factors factors() const {
    Factors factors;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int row = step * kStep / kScaleBlock, within = step * kStep % kScaleBlock;
      const bool crossed = within > 0 && row + 1 < Config::kWScaleRows && offset_ >= kScaleBlock - within;
      const float w_scale = crossed ? w_scales_[(row + 1) % Config::kWScaleRows] : w_scales_[row];
      factors.products[2 * step] = upper_ * w_scale;
      factors.products[2 * step + 1] = lower_ * w_scale;
    }
    ptx::pin(factors.products);
    return factors;
  }

 private:
  ScalePlaces<Config> places_;
  int offset_ = 0;  // of the tile in a block of w
  float upper_ = 0;
  float lower_ = 0;
  float w_scales_[Config::kWScaleRows] = {};
};

// For swapped operands, where each column has its own scale.
template <class Config>
class ColumnScales {
  static constexpr int kScales = Config::kWidth / 4;  // of a thread

 public:
  struct Factors {
    float products[kScales];

    [[nodiscard]] __device__ float4 at(int column) const {
      const float left = products[column / 4], right = products[column / 4 + 1];
      return {left, right, left, right};
    }
  };

  __device__ ColumnScales(const Seat& seat, int skew) : places_(seat.column + skew) {}

  __device__ void start_tile(const Work& /*work*/) {}

  __device__ void load(uint32_t scales, int k_block) {
    w_scale_ = ptx::load_float(places_.w(scales, 0, k_block));
#pragma unroll
    for (int index = 0; index < kScales / 2; ++index) {
      const uint32_t pair = places_.x(scales) + index * 8 * 4;
      x_scales_[index] =
          Config::kSkewed ? float2{ptx::load_float(pair), ptx::load_float(pair + 4)} : ptx::load_float2(pair);
    }
  }

  [[nodiscard]] __device__ Factors factors() const {
    Factors factors;
#pragma unroll
    for (int index = 0; index < kScales / 2; ++index) {
      factors.products[2 * index] = x_scales_[index].x * w_scale_;
      factors.products[2 * index + 1] = x_scales_[index].y * w_scale_;
    }
    ptx::pin(factors.products);
    return factors;
  }

 private:
  ScalePlaces<Config> places_;
  float2 x_scales_[kScales / 2] = {};
  float w_scale_ = 0;
};

// With groups on both operands, each sum has a factor of its own. There are no registers to hold those, so
// the columns' scales are read as they are needed, which is after their stage has been given back.
template <class Config>
class GroupScales {
 public:
  struct Factors {
    float2 rows;
    uint32_t columns;  // where this thread's first two scales are

    [[nodiscard]] __device__ float4 at(int column) const {
      const float2 pair = ptx::load_float2(columns + column * 4);
      return {rows.x * pair.x, rows.x * pair.y, rows.y * pair.x, rows.y * pair.y};
    }
  };

  __device__ GroupScales(const Seat& seat, int /*skew*/)
      : rows_(held_by_lane((Config::kSwapped ? Config::kWScaleOffset : 0) + seat.row * 4)),
        columns_(held_by_lane((Config::kSwapped ? 0 : Config::kWScaleOffset) + seat.column * 4)) {}

  __device__ void start_tile(const Work& /*work*/) {}
  __device__ void load(uint32_t scales, int /*k_block*/) { scales_ = scales; }

  [[nodiscard]] __device__ Factors factors() const {
    return {{ptx::load_float(scales_ + rows_), ptx::load_float(scales_ + rows_ + 8 * 4)}, scales_ + columns_};
  }

 private:
  uint32_t rows_;
  uint32_t columns_;
  uint32_t scales_ = 0;
};

// MXFP8 has a scale for each row and each column of a slab, in each of a stage's four groups.
template <class Config>
class MxScaleReader {
 public:
  struct Factors {
    float2 rows;
    float4 columns[Config::kWidth / 16];  // two of the first 8 and two of the next, in turns

    [[nodiscard]] __device__ float4 at(int column) const {
      const float4& four = columns[column / 16];
      const float left = column % 16 == 0 ? four.x : four.y, right = column % 16 == 0 ? four.z : four.w;
      return {rows.x * left, rows.x * right, rows.y * left, rows.y * right};
    }
  };

  __device__ MxScaleReader(const Seat& seat, int /*skew*/)
      : rows_(held_by_lane((Config::kSwapped ? Config::kWScaleOffset : 0) +
                           (seat.first_row + seat.lane / 4 * 2) * 4)),
        columns_(held_by_lane((Config::kSwapped ? 0 : Config::kWScaleOffset) + seat.column * 2 * 4)) {}

  [[nodiscard]] __device__ Factors factors(uint32_t scales, int group) const {
    constexpr int kRows = Config::kSwapped ? Config::kTileN : Config::kTileM;
    Factors factors{ptx::load_float2(scales + rows_ + group * kRows * 4)};
#pragma unroll
    for (int index = 0; index < Config::kWidth / 16; ++index)
      factors.columns[index] =
          ptx::load_float4(scales + columns_ + (group * Config::kWidth + index * 16) * 4);
    return factors;
  }

 private:
  uint32_t rows_;
  uint32_t columns_;
};

struct NoScales {
  using Factors = NoScales;

  __device__ NoScales(const Seat& /*seat*/, int /*skew*/) {}
  __device__ void start_tile(const Work& /*work*/) {}
  __device__ void load(uint32_t /*scales*/, int /*k_block*/) {}
  [[nodiscard]] __device__ Factors factors() const { return *this; }
};

template <class Config>
using BlockScales = std::conditional_t<
    Config::kPromotion == Promotion::mx, MxScaleReader<Config>,
    std::conditional_t<
        Config::kPromotion == Promotion::grouped, GroupScales<Config>,
        std::conditional_t<!Config::kScaled, NoScales,
                           std::conditional_t<Config::kSwapped, ColumnScales<Config>, RowScales<Config>>>>>;

}  // namespace fp8bench::hopper
