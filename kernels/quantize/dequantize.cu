// Dequantizing needs no cooperation: a thread loads a strand of bytes and its scales, and stores the
// products.
#include <cmath>

#include "kernels/quantize/strand.cuh"
#include "kernels/wide.cuh"

namespace fp8bench {
namespace quantizer {
namespace {

// e4m3fnuz spells v as e4m3 spells 2v, but for its NaN and its largest value.
__device__ float from_e4m3fnuz(std::uint32_t code, float as_e4m3) {
  const float largest = __uint_as_float(__float_as_uint(240.0F) | (code & 0x80) << 24);
  const float value = (code & 0x7F) == 0x7F ? largest : 0.5F * as_e4m3;
  return code == 0x80 ? NAN : value;
}

template <Fp8Format kFormat>
__device__ float2 decode_pair(std::uint16_t pair) {
  if constexpr (kFormat == Fp8Format::e5m2) return ptx::from_fp16x2(ptx::e5m2x2_to_fp16x2(pair));
  const float2 values = ptx::from_fp16x2(ptx::e4m3x2_to_fp16x2(pair));
  if constexpr (kFormat == Fp8Format::e4m3) return values;
  return {from_e4m3fnuz(pair & 0xFFU, values.x), from_e4m3fnuz(pair >> 8U, values.y)};
}

template <WideType kWide>
using Bytes = typename Strand<kWide>::Fp8Vector[kThreadVectors];

template <WideType kWide, Fp8Format kFormat, class ScaleOf>
__device__ void decode_as(Words<4> (&vectors)[kThreadVectors], const Bytes<kWide>& bytes, ScaleOf scale) {
#pragma unroll
  for (int i = 0; i < kThreadVectors; ++i) {
#pragma unroll
    for (int e = 0; e < Strand<kWide>::kElements; e += 2) {
      const float2 values = decode_pair<kFormat>(ptx::split(bytes[i].word[e / 4], e / 2 % 2));
      const float low = values.x * scale(i, e);
      const float high = values.y * scale(i, e + 1);
      if constexpr (kWide == WideType::fp32) {
        vectors[i].word[e] = __float_as_uint(low);
        vectors[i].word[e + 1] = __float_as_uint(high);
      } else {
        vectors[i].word[e / 2] = pack_pair(kWide, low, high);
      }
    }
  }
}

// Converts and stores a strand. `scale(vector, element)` gives an element's scale.
template <WideType kWide, class ScaleOf>
__device__ void decode_strand(const Strand<kWide>& strand, const Bytes<kWide>& bytes, Fp8Format format,
                              ScaleOf scale) {
  Words<4> vectors[kThreadVectors];
  if (format == Fp8Format::e4m3) {
    decode_as<kWide, Fp8Format::e4m3>(vectors, bytes, scale);
  } else if (format == Fp8Format::e5m2) {
    decode_as<kWide, Fp8Format::e5m2>(vectors, bytes, scale);
  } else {
    decode_as<kWide, Fp8Format::e4m3fnuz>(vectors, bytes, scale);
  }
  strand.store(vectors);
}

// Loads the scale of `start` and those that follow it at steps of `stride`, where `wanted(i)`.
template <int kCount, class Wanted>
__device__ void load_scales(float (&scales)[kCount], const Arguments& arguments, Position start,
                            int64_t stride, Wanted wanted) {
  const int64_t first = arguments.scale_index(arguments.plan.scales.cell_of(start));
  const auto load_as = [&](WideType type) {
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      scales[i] = wanted(i) ? load_wide(type, arguments.scales, first + i * stride) : 0.0F;
  };
  // With the type tested outside the loop, all the loads are in flight together.
  const WideType type = arguments.plan.problem.scale_type();
  if (type == WideType::fp32) {
    load_as(WideType::fp32);
  } else {
    load_as(type);
  }
}

// Tiled scales lie no fixed step apart.
template <WideType kWide>
__device__ void load_mx_scales(float (&scales)[kThreadVectors], const Arguments& arguments,
                               const Strand<kWide>& strand) {
  std::uint8_t bytes[kThreadVectors] = {};
#pragma unroll
  for (int i = 0; i < kThreadVectors; ++i) {
    const int64_t index = arguments.scale_index(arguments.plan.scales.cell_of(strand.position(i)));
    if (strand.elements(i) > 0) bytes[i] = static_cast<const std::uint8_t*>(arguments.scales)[index];
  }
#pragma unroll
  for (int i = 0; i < kThreadVectors; ++i) scales[i] = scale_of_byte(bytes[i]);
}

// Each vector has one scale.
template <WideType kWide>
__global__ void __launch_bounds__(kMaxThreads) dequantize_vectors(const Arguments arguments) {
  const Strand<kWide> strand(arguments, arguments.plan.tiling.corner(blockIdx.x));
  Bytes<kWide> bytes;
  float scales[kThreadVectors];
  strand.take_turn_in_stream();
  strand.load(bytes);
  if (arguments.plan.problem.fp8.scale_type == Element::e8m0) {
    load_mx_scales(scales, arguments, strand);
  } else {
    load_scales(scales, arguments, strand.position(0), arguments.scale_step,
                [&](int vector) { return strand.elements(vector) > 0; });
  }
  decode_strand(strand, bytes, arguments.plan.problem.format(),
                [&](int vector, int) { return scales[vector]; });
}

// Strands run downwards, so the four vectors share their columns' scales.
template <WideType kWide>
__global__ void __launch_bounds__(kMaxThreads) dequantize_columns(const Arguments arguments) {
  const Strand<kWide> strand(arguments, arguments.plan.tiling.corner(blockIdx.x));
  Bytes<kWide> bytes;
  float scales[Strand<kWide>::kElements];
  strand.take_turn_in_stream();
  strand.load(bytes);
  load_scales(scales, arguments, strand.position(0), arguments.plan.problem.fp8.scale_strides.column,
              [&](int element) { return element < strand.elements(0); });
  decode_strand(strand, bytes, arguments.plan.problem.format(),
                [&](int, int element) { return scales[element]; });
}

template <WideType kWide>
auto kernel_for(Method method) {
  return method == Method::dequantize_columns ? dequantize_columns<kWide> : dequantize_vectors<kWide>;
}

}  // namespace
}  // namespace quantizer

Launch dequantize_launch(const QuantizeVariant& variant, const QuantizeProblem& problem,
                         const QuantizeBuffers& buffers, const LaunchOptions& options) {
  const quantizer::Plan plan = quantizer::plan_dequantize(variant.name, problem, options.device);
  if (plan.tiling.tiles() == 0) return [](cudaStream_t) {};
  const auto kernel = problem.wide == WideType::bf16   ? quantizer::kernel_for<WideType::bf16>(plan.method)
                      : problem.wide == WideType::fp16 ? quantizer::kernel_for<WideType::fp16>(plan.method)
                                                       : quantizer::kernel_for<WideType::fp32>(plan.method);
  const quantizer::Arguments arguments(plan, buffers);
  const Grid grid = quantizer::grid_of(plan.tiling, options);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace fp8bench
