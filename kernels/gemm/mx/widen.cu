#include "kernels/gemm/mx/widen.hpp"

#include "kernels/enqueue.cuh"
#include "kernels/mx_scales.cuh"
#include "kernels/quantize/strand.cuh"

namespace fp8bench {
namespace {

constexpr int kWidenThreads = 256;
constexpr int kStepValues = 16;

struct WidenArguments {
  const std::uint8_t* values;
  const std::uint8_t* scales;
  std::uint16_t* to;
  ScaleIndex index;
  int64_t stride;
  int64_t wide_stride;
  int steps;  // of a row
  int row_shift;
};

// A block takes a row, and two threads share a step.
template <Fp8Format kFormat>
__global__ __launch_bounds__(kWidenThreads) void widen_rows(const WidenArguments arguments) {
  ptx::let_next_kernel_start();
  const int64_t row = blockIdx.x;
  const auto* from = reinterpret_cast<const uint4*>(arguments.values + row * arguments.stride);
  auto* to = reinterpret_cast<uint4*>(arguments.to + row * arguments.wide_stride);
  const std::uint8_t* scales = arguments.scales + arguments.index.of_row(row >> arguments.row_shift);
  const int half = static_cast<int>(threadIdx.x % 2);
  constexpr int kAtOnce = 4, kStride = kWidenThreads / 2;
  quantizer::take_turn_in_stream();
#pragma unroll 1
  for (int first = static_cast<int>(threadIdx.x / 2); first < arguments.steps; first += kAtOnce * kStride) {
    uint4 values[kAtOnce];
    std::uint32_t bytes[kAtOnce];
#pragma unroll
    for (int turn = 0; turn < kAtOnce; ++turn) {
      const int step = min(first + turn * kStride, arguments.steps - 1);
      values[turn] = from[step];
      bytes[turn] = scales[arguments.index.of_column(step / (kMxGroup / kStepValues))];
    }
#pragma unroll
    for (int turn = 0; turn < kAtOnce; ++turn) {
      const auto pair = [&](std::uint32_t four) {
        return widened_pair<kFormat>(four >> 16 * half, 0, two_scales(bytes[turn], 0x4040));
      };
      const uint4 fours = values[turn];
      if (const int step = first + turn * kStride; step < arguments.steps)
        to[2 * step + half] = {pair(fours.x), pair(fours.y), pair(fours.z), pair(fours.w)};
    }
  }
}

}  // namespace

Launch widen_for_mixing(const Operand& x, const std::uint8_t* values, const void* scales, void* to,
                        const LaunchOptions& options) {
  const WidenArguments arguments{values,
                                 static_cast<const std::uint8_t*>(scales),
                                 static_cast<std::uint16_t*>(to),
                                 ScaleIndex::of(x),
                                 x.strides.row,
                                 widening(x).wide_stride,
                                 static_cast<int>(x.columns / kStepValues),
                                 x.scaling.row_shift()};
  const Grid grid{.blocks = dim3(static_cast<unsigned>(x.rows)),
                  .threads = kWidenThreads,
                  .dependent = launches_dependently(options)};
  const auto kernel = x.type == Element::e4m3 ? widen_rows<Fp8Format::e4m3> : widen_rows<Fp8Format::e5m2>;
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace fp8bench
