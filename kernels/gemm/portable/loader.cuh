// Brings the portable GEMM's K blocks into shared memory. Bytes past the end of K arrive as zeros. Rows past
// an operand's edge are left as they were, since they reach only outputs that are never stored.
#pragma once

#include "kernels/gemm/portable/layout.cuh"
#include "kernels/ptx/async_copy.cuh"

namespace fp8bench::portable {

// A tile's rows of one operand, from the next K block on. Eight threads share a row's 128 bytes.
struct Operand {
  static constexpr int kRowsAtOnce = kThreads / 8;

  const std::uint8_t* next;  // this thread's first chunk
  int64_t stride;
  int rows_left;  // from this thread's first row to the operand's edge

  __device__ static int row() { return static_cast<int>(threadIdx.x / 8); }
  __device__ static int byte() { return static_cast<int>(threadIdx.x % 8 * 16); }

  __device__ Operand(const std::uint8_t* matrix, int64_t row_stride, int64_t first_row, int64_t rows)
      : next(matrix + (first_row + row()) * row_stride + byte()),
        stride(row_stride),
        rows_left(static_cast<int>(min(rows - first_row, int64_t{kBlockSize})) - row()) {}

  [[nodiscard]] __device__ bool aligned_to(unsigned bytes) const {
    return (reinterpret_cast<std::uintptr_t>(next) | stride) % bytes == 0;
  }

  __device__ void copy_chunks_if(bool wanted, std::uint8_t* to) const {
    const std::uint32_t address = ptx::shared_address(to) + swizzled(row(), byte());
#pragma unroll
    for (int down = 0; down < kBlockSize; down += kRowsAtOnce) {
      ptx::copy_16_async_if(wanted && down < rows_left, address + down * kBlockSize, next + down * stride);
    }
  }
};

// The same chunks, by words where they are aligned to four bytes and else by single bytes.
__device__ __noinline__ inline void copy_pieces(std::uint8_t* to, Operand operand, int block_bytes) {
  const int bytes = block_bytes - Operand::byte();
  to += swizzled(Operand::row(), Operand::byte());
#pragma unroll 1
  for (int down = 0; down < operand.rows_left; down += Operand::kRowsAtOnce) {
    const std::uint8_t* from = operand.next + down * operand.stride;
    if (operand.aligned_to(4)) {
#pragma unroll
      for (int i = 0; i < 16; i += 4) {
        ptx::copy_4_async_if(true, ptx::shared_address(to) + down * kBlockSize + i, from + i,
                             min(max(bytes - i, 0), 4));
      }
    } else {
      std::uint32_t words[4] = {};
#pragma unroll
      for (int i = 0; i < 16; ++i) words[i / 4] |= (i < bytes ? std::uint32_t{from[i]} : 0) << (i % 4 * 8);
      *reinterpret_cast<uint4*>(to + down * kBlockSize) = {words[0], words[1], words[2], words[3]};
    }
  }
}

// Loads the K blocks in turn. Each takes two calls, so that the first, which has no branch, can be placed
// among the multiplications. Past the end of K they commit an empty group, so groups always count K blocks.
class Loader {
 public:
  __device__ Loader(const Arguments& arguments, Corner corner, Shared& shared)
      : x_(arguments.buffers.x, arguments.problem.x_stride, corner.m, arguments.problem.m),
        w_(arguments.buffers.w, arguments.problem.w_stride, corner.n, arguments.problem.n),
        k_left_(static_cast<int>(arguments.problem.k)),
        aligned_(x_.aligned_to(16) && w_.aligned_to(16)) {
    const GemmProblem& problem = arguments.problem;
    const int slot = static_cast<int>(threadIdx.x);
    if (slot > kPortableTileM) return;
    for (Stage& stage : shared.stages) stage.scales[slot] = 1.0F;
    if (!problem.block_scaled()) return;
    if (slot == kPortableTileM) {
      scale_ = arguments.buffers.w_scales + corner.n / kBlockSize * problem.w_scale_strides().row;
      scale_step_ = problem.w_scale_strides().column;
    } else if (corner.m + slot < problem.m) {
      scale_ = arguments.buffers.x_scales + (corner.m + slot) * problem.x_scale_strides().row;
      scale_step_ = problem.x_scale_strides().column;
    }
  }

  __device__ void begin_block(Stage& stage) const {
    x_.copy_chunks_if(in_chunks(), stage.x);
    w_.copy_chunks_if(in_chunks(), stage.w);
    ptx::copy_4_async_if(k_left_ > 0 && scale_step_ != 0,
                         ptx::shared_address(stage.scales) + threadIdx.x * sizeof(float), scale_);
  }

  __device__ void end_block(Stage& stage) {
    if (k_left_ > 0 && !in_chunks()) {
      copy_pieces(stage.x, x_, min(k_left_, kBlockSize));
      copy_pieces(stage.w, w_, min(k_left_, kBlockSize));
    }
    ptx::commit_copies();
    x_.next += kBlockSize;
    w_.next += kBlockSize;
    scale_ += scale_step_;
    k_left_ -= kBlockSize;
  }

 private:
  [[nodiscard]] __device__ bool in_chunks() const { return aligned_ && k_left_ >= kBlockSize; }

  Operand x_;
  Operand w_;
  int k_left_;
  bool aligned_;
  const float* scale_ = nullptr;
  int64_t scale_step_ = 0;  // stays 0 in a thread that fetches no block scale
};

}  // namespace fp8bench::portable
