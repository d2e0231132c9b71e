// A block folds one row. It reads the row twice, the second time from its cache.
#include "kernels/gemm/mx/fold.hpp"

#include <algorithm>

#include "kernels/enqueue.cuh"
#include "kernels/ptx/convert.cuh"
#include "kernels/ptx/warp_mma.cuh"
#include "kernels/quantize/amax.cuh"

namespace fp8bench {
namespace {

constexpr int kVectorBytes = 16;

struct FoldArguments {
  FoldBuffers buffers;
  ScaleIndex index;
  int64_t scales_per_batch;
  int64_t stride;
  unsigned rows;  // of a batch
  int vectors;    // of a row
  int row_shift;
  bool bridges;
};

// fp16 holds every FP8 value, and every product that does not round to zero in the end.
template <Fp8Format kFormat>
__device__ std::uint32_t lowered(std::uint32_t four, int binades) {
  constexpr int kMostAtOnce = 14, kEnough = 42;
  const auto power = [](int less) { return (15U - static_cast<unsigned>(less)) * 0x04000400U; };
  binades = min(binades, kEnough);
  std::uint16_t pairs[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    std::uint32_t values = ptx::half_of<kFormat>(four, half);
#pragma unroll
    for (int done = 0; done < (kFormat == Fp8Format::e4m3 ? 2 : 3) * kMostAtOnce; done += kMostAtOnce)
      values = ptx::multiply_fp16x2(values, power(min(max(binades - done, 0), kMostAtOnce)));
    pairs[half] = kFormat == Fp8Format::e4m3 ? ptx::fp16x2_to_e4m3x2(values) : ptx::fp16x2_to_e5m2x2(values);
  }
  // The conversion would make an infinity finite.
  const std::uint32_t kept = kFormat == Fp8Format::e4m3 ? 0 : __vcmpeq4(four & 0x7C7C7C7C, 0x7C7C7C7C);
  return (ptx::join(pairs[0], pairs[1]) & ~kept) | (four & kept);
}

template <Fp8Format kFormat>
__global__ __launch_bounds__(quantizer::kMaxThreads) void fold_rows(const FoldArguments arguments) {
  if (arguments.bridges) ptx::let_next_kernel_start();
  const FoldBuffers& buffers = arguments.buffers;
  const unsigned batch = blockIdx.x / arguments.rows, row = blockIdx.x - batch * arguments.rows;
  const auto* from = reinterpret_cast<const uint4*>(buffers.values + blockIdx.x * arguments.stride);
  auto* to = reinterpret_cast<uint4*>(buffers.folded_values) + int64_t{blockIdx.x} * arguments.vectors;
  const std::uint8_t* scales = static_cast<const std::uint8_t*>(buffers.scales) +
                               batch * arguments.scales_per_batch +
                               arguments.index.of_row(row >> arguments.row_shift);
  const int step = static_cast<int>(blockDim.x), last = arguments.vectors - 1;
  // Two vectors at a time, with all loads in flight. Past the row's end the last one repeats.
  const auto sweep = [&](auto visit) {
#pragma unroll 1
    for (int first = static_cast<int>(threadIdx.x); first <= last; first += 2 * step) {
      const int second = min(first + step, last);
      const auto byte_of = [&](int vector) {
        return scales[arguments.index.of_column(vector / (kMxGroup / kVectorBytes))];
      };
      const uint4 values[] = {from[first], from[second]};
      const int bytes[] = {byte_of(first), byte_of(second)};
      visit(first, values[0], bytes[0]);
      if (first + step <= last) visit(second, values[1], bytes[1]);
    }
  };
  quantizer::take_turn_in_stream();

  int top = 0;
  sweep([&](int /*vector*/, uint4 values, int byte) {
    if (((values.x | values.y | values.z | values.w) & 0x7F7F7F7F) != 0 || byte == 0xFF) top = max(top, byte);
  });
  top = static_cast<int>(quantizer::amax_of_block(top));
  if (threadIdx.x == 0) buffers.folded_scales[blockIdx.x] = scale_of_byte(top);
  sweep([&](int vector, uint4 values, int byte) {
    const auto lower = [&](std::uint32_t four) { return lowered<kFormat>(four, top - byte); };
    to[vector] = {lower(values.x), lower(values.y), lower(values.z), lower(values.w)};
  });
}

}  // namespace

Launch fold_launch(const Operand& mx, const FoldBuffers& buffers, bool bridges,
                   const LaunchOptions& options) {
  constexpr int kUsualThreads = 512;
  if (mx.batches * mx.rows == 0) return [](cudaStream_t) {};
  const FoldArguments arguments{buffers,
                                ScaleIndex::of(mx),
                                mx.scale_strides.batch,
                                mx.strides.row,
                                static_cast<unsigned>(mx.rows),
                                static_cast<int>(mx.columns / kVectorBytes),
                                mx.scaling.row_shift(),
                                bridges};
  const Grid grid{.blocks = dim3(static_cast<unsigned>(mx.batches * mx.rows)),
                  .threads = std::clamp(round_up(ceil_div(arguments.vectors, 2), 32), 32, kUsualThreads),
                  .dependent = launches_dependently(options)};
  const auto kernel = mx.type == Element::e4m3 ? fold_rows<Fp8Format::e4m3> : fold_rows<Fp8Format::e5m2>;
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace fp8bench
