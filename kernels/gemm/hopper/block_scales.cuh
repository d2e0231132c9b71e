// A stage's block scales, as a math thread needs them to promote its sums.
#pragma once

#include <numeric>
#include <type_traits>

#include "kernels/gemm/hopper/ring.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace fp8bench::hopper {

template <class Config>
__device__ float load_w_block_scale(uint32_t scales, int row, int k_block) {
  const int index = row * Stage::kWScaleColumns + (k_block & (Stage::kWScaleColumns - 1));
  return ptx::load_float(scales + Config::kWScaleOffset + index * 4);
}

// For x on the 64-row side. They are read before the stage's `wgmma`s are issued, and combined while those
// run, and so before the stage is given back.
template <class Config>
class RowScales {
 public:
  __device__ RowScales(uint32_t scales, const Seat& seat, int k_block)
      : upper_(ptx::load_float(scales + seat.row * 4)), lower_(ptx::load_float(scales + (seat.row + 8) * 4)) {
#pragma unroll
    for (int row = 0; row < Config::kWScaleRows; ++row)
      w_scales_[row] = load_w_block_scale<Config>(scales, row, k_block);
  }

  __device__ void combine(const Work& work) {
    const int offset = work.n & (kBlockSize - 1);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int row = step * kStep / kBlockSize, within = step * kStep % kBlockSize;
      const bool crossed = within > 0 && row + 1 < Config::kWScaleRows && offset + within >= kBlockSize;
      const float w_scale = crossed ? w_scales_[(row + 1) % Config::kWScaleRows] : w_scales_[row];
      products_[2 * step] = upper_ * w_scale;
      products_[2 * step + 1] = lower_ * w_scale;
    }
    ptx::pin(products_);
  }

  // For the four sums that start at this multiple of 8 columns.
  [[nodiscard]] __device__ float4 at(int column) const {
    const float upper = products_[column / kStep * 2], lower = products_[column / kStep * 2 + 1];
    return {upper, upper, lower, lower};
  }

 private:
  // The columns between the places in a tile where w's scale can change.
  static constexpr int kStep = std::gcd(Config::kTileN, kBlockSize);
  static constexpr int kSteps = Config::kTileN / kStep;

  float upper_;
  float lower_;
  float w_scales_[Config::kWScaleRows];
  float products_[2 * kSteps];
};

// For swapped operands. Each column has its own scale, which is read only when it is used.
template <class Config>
class ColumnScales {
 public:
  __device__ ColumnScales(uint32_t scales, const Seat& seat, int k_block)
      : x_scales_(scales + seat.column * 4), w_scale_(load_w_block_scale<Config>(scales, 0, k_block)) {}

  __device__ void combine(const Work& /*work*/) {}

  [[nodiscard]] __device__ float4 at(int column) const {
    const float2 x_scale = ptx::load_float2(x_scales_ + column * 4);
    const float left = x_scale.x * w_scale_, right = x_scale.y * w_scale_;
    return {left, right, left, right};
  }

 private:
  uint32_t x_scales_;
  float w_scale_;
};

struct NoScales {
  __device__ NoScales(uint32_t /*scales*/, const Seat& /*seat*/, int /*k_block*/) {}
  __device__ void combine(const Work& /*work*/) {}
};

template <class Config>
using BlockScales =
    std::conditional_t<!Config::kScaled, NoScales,
                       std::conditional_t<Config::kSwapped, ColumnScales<Config>, RowScales<Config>>>;

}  // namespace fp8bench::hopper
