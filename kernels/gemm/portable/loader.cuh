// Brings the portable GEMM's K blocks into shared memory. Bytes past the end of K arrive as zeros. Rows past
// an operand's edge are left as they were, since they reach only outputs that are never stored.
#pragma once

#include "kernels/gemm/portable/layout.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace fp8bench::portable {

// A tile's rows of one operand. Eight threads share a row's 128 bytes of a K block, in chunks of 16.
struct TileRows {
  static constexpr int kRowsAtOnce = kThreads / 8;

  const std::uint8_t* next;  // this thread's first chunk
  int64_t stride;
  int rows_left;  // from this thread's first row to the operand's edge

  __device__ static int row() { return static_cast<int>(threadIdx.x / 8); }
  __device__ static int byte() { return static_cast<int>(threadIdx.x % 8 * 16); }

  __device__ TileRows(const std::uint8_t* matrix, int64_t row_stride, int64_t first_row, int64_t all_rows)
      : next(matrix + (first_row + row()) * row_stride + byte()),
        stride(row_stride),
        rows_left(static_cast<int>(min(all_rows - first_row, int64_t{kPortableTileM})) - row()) {}

  [[nodiscard]] __device__ bool aligned_to(unsigned bytes) const {
    return (reinterpret_cast<std::uintptr_t>(next) | stride) % bytes == 0;
  }

  __device__ void copy_chunks(std::uint8_t* to) const {
    const std::uint32_t address = ptx::shared_address(to) + swizzled(row(), byte());
    const std::uint8_t* from = next;
#pragma unroll
    for (int down = 0; down < kPortableTileM; down += kRowsAtOnce, from += kRowsAtOnce * stride) {
      ptx::copy_16_async_if(down < rows_left, address + down * kTileK, from);
      asm volatile("" : "+l"(from));  // or else every row's offset is kept in registers
    }
  }

  // The same chunks, by words where they are aligned to four bytes and else by single bytes.
  __device__ void copy_pieces(std::uint8_t* to, int block_bytes) const {
    const int bytes = block_bytes - byte();
    to += swizzled(row(), byte());
    const std::uint8_t* from = next;
#pragma unroll 1
    for (int down = 0; down < rows_left; down += kRowsAtOnce, from += kRowsAtOnce * stride) {
      if (aligned_to(4)) {
#pragma unroll
        for (int i = 0; i < 16; i += 4) {
          ptx::copy_4_async_if(true, ptx::shared_address(to) + down * kTileK + i, from + i,
                               min(max(bytes - i, 0), 4));
        }
      } else {
        std::uint32_t words[4] = {};
#pragma unroll
        for (int i = 0; i < 16; ++i) words[i / 4] |= (i < bytes ? std::uint32_t{from[i]} : 0) << (i % 4 * 8);
        *reinterpret_cast<uint4*>(to + down * kTileK) = {words[0], words[1], words[2], words[3]};
      }
    }
  }
};

// Loads the K blocks in turn. Past the end of K it commits empty groups, so groups always count K blocks.
class Loader {
 public:
  __device__ Loader(const Arguments& arguments, Corner corner, Shared& shared)
      : problem_(arguments.problem),
        x_(arguments.buffers.x, problem_.x.strides.row, corner.m, corner.m_end),
        w_(arguments.buffers.w + corner.expert * problem_.n() * problem_.w.strides.row,
           problem_.w.strides.row, corner.n, problem_.n()),
        x_scale_(arguments.buffers.x_scales + corner.expert * arguments.scales.x_shift_per_expert +
                 min(corner.m + threadIdx.x, corner.m_end - 1)),
        w_scale_(arguments.buffers.w_scales + corner.expert * arguments.scales.w_per_expert +
                 corner.n / kScaleBlock * arguments.scales.w_per_row),
        x_scale_step_(arguments.scales.x_per_k_block),
        k_left_(static_cast<int>(problem_.k())),
        aligned_(x_.aligned_to(16) && w_.aligned_to(16)) {
    for (Stage& stage : shared.stages) {
      stage.x_scales[threadIdx.x] = 1.0F;
      if (threadIdx.x == 0) stage.w_scale = 1.0F;
    }
  }

  __device__ void load_next(Stage& stage) {
    if (k_left_ > 0) {
      copy_operands(stage);
      if (problem_.block_scaled()) copy_scales(stage);
    }
    ptx::commit_copies();
    x_.next += kTileK;
    w_.next += kTileK;
    x_scale_ += x_scale_step_;
    ++w_scale_;
    k_left_ -= kTileK;
  }

 private:
  __device__ void copy_operands(Stage& stage) const {
    if (aligned_ && k_left_ >= kTileK) {
      x_.copy_chunks(stage.x);
      w_.copy_chunks(stage.w);
      return;
    }
#pragma unroll 1
    for (int i = 0; i < 2; ++i) {  // one copy of the code serves both operands
      const TileRows operand = i == 0 ? TileRows(x_) : TileRows(w_);
      operand.copy_pieces(i == 0 ? stage.x : stage.w, min(k_left_, kTileK));
    }
  }

  __device__ void copy_scales(Stage& stage) const {
    ptx::copy_4_async_if(true, ptx::shared_address(&stage.x_scales[threadIdx.x]), x_scale_);
    ptx::copy_4_async_if(threadIdx.x == 0, ptx::shared_address(&stage.w_scale), w_scale_);
  }

  const Product& problem_;
  TileRows x_;
  TileRows w_;
  const float* x_scale_;  // of this thread's row
  const float* w_scale_;
  const int64_t& x_scale_step_;
  int k_left_;
  bool aligned_;
};

}  // namespace fp8bench::portable
