// Each vector of the copy is put together from the two aligned ones that it straddles.
#include "kernels/enqueue.cuh"
#include "kernels/gemm/realign.hpp"
#include "kernels/quantize/strand.cuh"
#include "kernels/shifted.cuh"

namespace fp8bench {
namespace {

using quantizer::kVectorBytes;

constexpr int kThreads = 256;
constexpr int kVectors = 4;  // of a thread
constexpr int kPieceBytes = 32 * kVectors * kVectorBytes;

struct Arguments {
  const std::uint8_t* from;
  std::uint8_t* to;
  int64_t from_stride;
  int64_t to_stride;
  int64_t rows;
  int64_t columns;
  int64_t pieces;  // of a row, each for a warp
};

// For the vectors at the two ends of the matrix, whose aligned ones reach past it.
__device__ uint4 byte_by_byte(const std::uint8_t* from, int64_t bytes) {
  std::uint32_t words[4] = {};
#pragma unroll
  for (int i = 0; i < kVectorBytes; ++i)
    words[i / 4] |= (i < bytes ? std::uint32_t{from[i]} : 0) << (i % 4 * 8);
  return {words[0], words[1], words[2], words[3]};
}

__global__ __launch_bounds__(kThreads) void realign(const Arguments arguments) {
  const int64_t warp = (int64_t{blockIdx.x} * kThreads + threadIdx.x) / 32, row = warp / arguments.pieces;
  const int64_t first = warp % arguments.pieces * kPieceBytes + threadIdx.x % 32 * kVectorBytes;
  const std::uint8_t* from = arguments.from + row * arguments.from_stride + first;
  const std::uint8_t* end = arguments.from + (arguments.rows - 1) * arguments.from_stride + arguments.columns;
  const auto shift = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) % kVectorBytes);
  const int64_t left = row < arguments.rows ? arguments.columns - first : 0;
  const auto offset = [](int i) { return i * 32 * kVectorBytes; };
  const auto is_inner = [&](int i) {
    return from + offset(i) - shift >= arguments.from && from + offset(i) - shift + 2 * kVectorBytes <= end;
  };
  quantizer::take_turn_in_stream();
  uint4 lows[kVectors] = {}, highs[kVectors] = {};
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    if (offset(i) >= left || !is_inner(i)) continue;
    const auto* pair = reinterpret_cast<const uint4*>(from + offset(i) - shift);
    lows[i] = __ldcs(pair);
    highs[i] = __ldcs(pair + 1);
  }
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    if (offset(i) >= left) continue;
    *reinterpret_cast<uint4*>(arguments.to + row * arguments.to_stride + first + offset(i)) =
        is_inner(i) ? shifted(lows[i], highs[i], shift) : byte_by_byte(from + offset(i), left - offset(i));
  }
}

}  // namespace

Launch realign_launch(const Operand& operand, const std::uint8_t* values, void* to,
                      const LaunchOptions& options) {
  const Arguments arguments{values,
                            static_cast<std::uint8_t*>(to),
                            operand.strides.row,
                            realigned(operand).strides.row,
                            operand.batches * operand.rows,
                            operand.columns,
                            ceil_div(operand.columns, kPieceBytes)};
  const Grid grid{
      .blocks = dim3(static_cast<unsigned>(ceil_div(arguments.rows * arguments.pieces, kThreads / 32))),
      .threads = kThreads,
      .dependent = launches_dependently(options)};
  return [=](cudaStream_t stream) { enqueue(realign, grid, stream, arguments); };
}

}  // namespace fp8bench
