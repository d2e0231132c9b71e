// Brings the portable GEMM's K blocks into shared memory. Bytes past the end of K arrive as zeros. Rows past
// an operand's edge are left as they were, since they reach only outputs that are never stored.
#pragma once

#include "kernels/gemm/portable/layout.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace fp8bench::portable {

// A tile's rows of one operand. Eight threads share a row's 128 bytes of a K block, in chunks of 16.
template <class Shape>
struct TileRows {
  static constexpr int kRowsAtOnce = Shape::kThreads / 8;

  const std::uint8_t* next;  // this thread's first chunk
  int64_t stride;
  int rows_left;  // from this thread's first row to the operand's edge

  __device__ static int row() { return static_cast<int>(threadIdx.x / 8); }
  __device__ static int byte() { return static_cast<int>(threadIdx.x % 8 * 16); }

  __device__ TileRows(const std::uint8_t* matrix, int64_t row_stride, int64_t first_row, int64_t all_rows,
                      int tile_rows)
      : next(matrix + (first_row + row()) * row_stride + byte()),
        stride(row_stride),
        rows_left(static_cast<int>(min(all_rows - first_row, int64_t{tile_rows})) - row()) {}

  [[nodiscard]] __device__ bool aligned_to(unsigned bytes) const {
    return (reinterpret_cast<std::uintptr_t>(next) | stride) % bytes == 0;
  }

  template <int kRows>
  __device__ void copy_chunks(std::uint8_t* to) const {
    const std::uint32_t address = ptx::shared_address(to) + swizzled(row(), byte());
    const std::uint8_t* from = next;
#pragma unroll
    for (int down = 0; down < kRows; down += kRowsAtOnce, from += kRowsAtOnce * stride) {
      if constexpr (Shape::kFlat) {  // memory serves wider fetches better
        if (down < rows_left) ptx::copy_16_or_zeros(address + down * kTileK, from, 16);
      } else {
        ptx::copy_16_async_if(down < rows_left, address + down * kTileK, from);
      }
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

// Where a thread's next scale of an operand comes from: a float, or a word of MXFP8's.
struct ScaleSource {
  const std::uint8_t* next;
  int64_t step;

  // `first` and `step` count floats.
  __device__ static ScaleSource of_blocks(const float* first, int64_t step) {
    return {reinterpret_cast<const std::uint8_t*>(first), step * 4};
  }

  __device__ static ScaleSource of_mx(const Operand& operand, const float* scales, int batch, int64_t row) {
    const ScaleIndex index = ScaleIndex::of(operand);
    return {reinterpret_cast<const std::uint8_t*>(scales) + batch * operand.scale_strides.batch +
                index.of_row(row >> operand.scaling.row_shift()),
            index.of_column(kTileK / kMxGroup)};
  }
};

// Loads a run's K blocks in turn. Past its end it commits empty groups, so groups always count K blocks. With
// `kRowsOfW`, each row of w has scales of its own in each K block.
template <class Shape, bool kRowsOfW>
class Loader {
 public:
  __device__ Loader(const Arguments& arguments, Corner corner, int k_begin, int k_end, Shared<Shape>& shared)
      : problem_(arguments.problem),
        x_(arguments.buffers.x + k_begin, problem_.x.strides.row, corner.m, corner.m_end, Shape::kM),
        w_(arguments.buffers.w + corner.expert * problem_.n() * problem_.w.strides.row + k_begin,
           problem_.w.strides.row, corner.n, problem_.n(), Shape::kN),
        k_left_(k_end - k_begin),
        aligned_(x_.aligned_to(16) && w_.aligned_to(16)) {
    find_scales(arguments, corner);
    x_scale_.next += k_begin / kTileK * x_scale_.step;
    w_scale_.next += k_begin / kTileK * w_scale_.step;
    if (problem_.block_scaled()) return;
    for (Stage<Shape>& stage : shared.stages) {
      if (threadIdx.x < Shape::kM) stage.x_scales[threadIdx.x] = 1.0F;
      if (threadIdx.x == 0) stage.w_scales[0] = 1.0F;
    }
  }

  __device__ void load_next(Stage<Shape>& stage) {
    if (k_left_ > 0) {
      copy_operands(stage);
      if (kRowsOfW || problem_.block_scaled()) copy_scales(stage);
    }
    ptx::commit_copies();
    x_.next += kTileK;
    w_.next += kTileK;
    k_left_ -= kTileK;
  }

 private:
  __device__ void find_scales(const Arguments& arguments, Corner corner) {
    const GemmBuffers& buffers = arguments.buffers;
    const int64_t row = min(corner.m + threadIdx.x, corner.m_end - 1);
    if (kRowsOfW && !problem_.is_mx()) {
      x_scale_ = ScaleSource::of_blocks(buffers.x_scales + row, problem_.x.scale_strides.column);
      w_scale_ = ScaleSource::of_blocks(buffers.w_scales + min(corner.n + threadIdx.x, problem_.n() - 1),
                                        problem_.w.scale_strides.column);
    } else if constexpr (kRowsOfW) {
      const int batch = problem_.x.batches > 1 ? corner.expert : 0;
      x_scale_ = ScaleSource::of_mx(problem_.x, buffers.x_scales, batch, row - batch * problem_.m());
      w_scale_ = ScaleSource::of_mx(problem_.w, buffers.w_scales, corner.expert,
                                    min(corner.n + threadIdx.x, problem_.n() - 1));
    } else {
      const ScaleSteps& steps = arguments.scales;
      x_scale_ = ScaleSource::of_blocks(buffers.x_scales + corner.expert * steps.x_shift_per_expert + row,
                                        steps.x_per_k_block);
      w_scale_ = ScaleSource::of_blocks(
          buffers.w_scales + corner.expert * steps.w_per_expert + corner.n / kScaleBlock * steps.w_per_row,
          1);
    }
  }

  __device__ void copy_operands(Stage<Shape>& stage) const {
    if (aligned_ && k_left_ >= kTileK) {
      x_.template copy_chunks<Shape::kM>(stage.x);
      w_.template copy_chunks<Shape::kN>(stage.w);
      return;
    }
#pragma unroll 1
    for (int i = 0; i < 2; ++i) {  // one copy of the code serves both operands
      const TileRows<Shape> operand = i == 0 ? TileRows<Shape>(x_) : TileRows<Shape>(w_);
      operand.copy_pieces(i == 0 ? stage.x : stage.w, min(k_left_, kTileK));
    }
  }

  __device__ void copy_scales(Stage<Shape>& stage) {
    constexpr unsigned kWRows = kRowsOfW ? Shape::kN : 1;
    ptx::copy_4_async_if(Shape::kThreads == Shape::kM || threadIdx.x < Shape::kM,
                         ptx::shared_address(stage.x_scales + threadIdx.x), x_scale_.next);
    ptx::copy_4_async_if(Shape::kThreads == kWRows || threadIdx.x < kWRows,
                         ptx::shared_address(stage.w_scales + threadIdx.x), w_scale_.next);
    x_scale_.next += x_scale_.step;
    w_scale_.next += w_scale_.step;
  }

  const Product& problem_;
  TileRows<Shape> x_;
  TileRows<Shape> w_;
  ScaleSource x_scale_;
  ScaleSource w_scale_;
  int k_left_;
  bool aligned_;
};

}  // namespace fp8bench::portable
