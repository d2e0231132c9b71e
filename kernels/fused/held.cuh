// The fused quantizer whose values wait in registers, from their one load to their one store.
#pragma once

#include "kernels/fused/scaling.cuh"
#include "kernels/fused/values.cuh"

namespace fp8bench::fused {

using Vector = float[kVectorElements];

template <WideType kWide>
__device__ void unpack(const uint4& words, Vector& values) {
  const std::uint32_t pairs[] = {words.x, words.y, words.z, words.w};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float2 pair = unpack_pair(kWide, pairs[i]);
    values[2 * i] = pair.x;
    values[2 * i + 1] = pair.y;
  }
}

// A thread's vectors lie `step` apart. Past the end of the row they are zero.
template <int kVectors>
struct Places {
  int step;
  int64_t row;
  int first;
  int count;       // of the row's vectors
  int64_t corner;  // of the row in the input, in vectors
  uint2* bytes;    // the row's FP8 values

  __device__ Places(const Arguments& arguments, bool whole_row)
      : step(static_cast<int>(whole_row ? blockDim.x : arguments.row_threads)),
        row(whole_row ? blockIdx.x
                      : blockIdx.x / arguments.segments * arguments.block_rows + threadIdx.x / step),
        first(static_cast<int>(whole_row
                                   ? threadIdx.x
                                   : blockIdx.x % arguments.segments * kVectors * step + threadIdx.x % step)),
        count(static_cast<int>(arguments.task.columns >> 3)),
        corner(row * (arguments.task.wide_stride >> 3)),
        bytes(reinterpret_cast<uint2*>(arguments.buffers.result.fp8 + row * arguments.task.fp8_stride)) {
    static_assert(kVectorElements == 1 << 3);
  }

  [[nodiscard]] __device__ int at(int vector) const { return first + vector * step; }
  [[nodiscard]] __device__ bool has(int vector) const { return at(vector) < count; }

  // The condition always holds. It keeps the assembler from moving the arithmetic above behind the wait.
  __device__ void take_turn_in_stream() const {
    if ((reinterpret_cast<int64_t>(bytes) ^ corner) + first != INT64_MAX) quantizer::take_turn_in_stream();
  }

  __device__ void load(const uint4* from, uint4 (&words)[kVectors], bool exists = true) const {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) words[i] = exists && has(i) ? __ldcg(from + at(i)) : uint4{};
  }
};

// Returns whether there is such a row.
template <WideType kWide, int kVectors, bool kPlain>
__device__ bool produce_swiglu(const Arguments& arguments, const Places<kVectors>& places,
                               RowScaling<kPlain>& scaling, Vector (&values)[kVectors]) {
  const Fusion& fusion = arguments.task.fusion;
  const uint4* input = static_cast<const uint4*>(arguments.buffers.result.wide) + places.corner;
  uint4 gates[kVectors], ups[kVectors];
  places.take_turn_in_stream();
  if (!kPlain && arguments.lacks(places.row)) return false;
  if (fusion.gate_layout != GateLayout::interleaved) {
    const bool gate_first = fusion.gate_layout == GateLayout::gate_first;
    places.load(input + (gate_first ? 0 : places.count), gates);
    places.load(input + (gate_first ? places.count : 0), ups, fusion.activation_inputs() == 2);
  } else {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {  // through L1, since the two loads share their sectors
      const uint4 low = places.has(i) ? input[2 * places.at(i)] : uint4{};
      const uint4 high = places.has(i) ? input[2 * places.at(i) + 1] : uint4{};
      const auto halves = [&](unsigned which) {
        return uint4{__byte_perm(low.x, low.y, which), __byte_perm(low.z, low.w, which),
                     __byte_perm(high.x, high.y, which), __byte_perm(high.z, high.w, which)};
      };
      gates[i] = halves(0x5410);
      ups[i] = halves(0x7632);
    }
  }
  scaling.load();
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    Vector up;
    unpack<kWide>(gates[i], values[i]);
    unpack<kWide>(ups[i], up);
    scaling.weigh_input(values[i], up);
    swiglu(fusion, kWide, values[i], up);
  }
  return true;
}

template <WideType kWide, int kVectors, bool kPlain>
__device__ void produce_rmsnorm(const Arguments& arguments, const Places<kVectors>& places,
                                RowScaling<kPlain>& scaling, Vector (&z)[kVectors]) {
  const Fusion& fusion = arguments.task.fusion;
  const FusedBuffers& buffers = arguments.buffers;
  const auto load_weight = [&](int vector) {
    return places.has(vector) ? __ldg(static_cast<const uint4*>(buffers.weight) + places.at(vector))
                              : uint4{};
  };
  // Where there are many rows, L1 has the weights, and registers are scarce.
  const uint4 only_weight = kVectors == 1 ? load_weight(0) : uint4{};
  uint4 inputs[kVectors], residuals[kVectors];
  places.take_turn_in_stream();
  places.load(static_cast<const uint4*>(buffers.result.wide) + places.corner, inputs);
  if (fusion.residual) places.load(static_cast<const uint4*>(buffers.residual) + places.corner, residuals);
  scaling.load();
  float squares = 0;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    unpack<kWide>(inputs[i], z[i]);
    if (fusion.residual) {
      Vector residual;
      unpack<kWide>(residuals[i], residual);
#pragma unroll
      for (int e = 0; e < kVectorElements; ++e) z[i][e] += residual[e];
      const auto pair = [&](int e) { return pack_pair(kWide, z[i][e], z[i][e + 1]); };
      const uint4 rounded{pair(0), pair(2), pair(4), pair(6)};
      if (places.has(i) && !arguments.measuring)
        static_cast<uint4*>(buffers.residual_out)[places.corner + places.at(i)] = rounded;
      if (fusion.rounding == Rounding::each) unpack<kWide>(rounded, z[i]);
    }
    float own = 0;
#pragma unroll
    for (const float value : z[i]) own = fmaf(value, value, own);
    squares += own;
  }
  const float inverse = inverse_rms(fusion, sum_of_block(squares) * arguments.inverse_columns);
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    Vector weight;
    unpack<kWide>(kVectors == 1 ? only_weight : load_weight(i), weight);
    normalize(fusion, kWide, inverse, weight, z[i]);
  }
}

// With four vectors, the reduction leaves lane i with the amax of vector i % 4, as in quantize_groups().
template <int kVectors, bool kPlain>
__device__ void find_group_factors(const RowScaling<kPlain>& scaling, const Places<kVectors>& places,
                                   const Vector (&values)[kVectors], float (&factors)[kVectors]) {
  using quantizer::amax_of_either;
  const int lanes = scaling.group_lanes(kVectorElements);
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  Amax amax = amax_of(values[0]);
  if constexpr (kVectors > 1) {
    static_assert(kVectors == 4);
    amax = amax_of_either(amax_of_either(amax, amax_of(values[1]), 1),
                          amax_of_either(amax_of(values[2]), amax_of(values[3]), 1), 2);
  }
  const float own = scaling.of_group(quantizer::amax_of_lanes(amax, lanes, kVectors), lane < kVectors,
                                     static_cast<unsigned>(places.at(lane) - lane) * kVectorElements);
#pragma unroll
  for (int i = 0; i < kVectors; ++i) factors[i] = kVectors == 1 ? own : __shfl_sync(~0U, own, i, kVectors);
}

template <Fp8Format kFormat, int kVectors>
__device__ void store_bytes(const Places<kVectors>& places, Vector (&values)[kVectors],
                            const float (&factors)[kVectors]) {
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
#pragma unroll
    for (float& value : values[i]) value *= factors[i];
    const uint2 words{quantizer::to_fp8x4({kFormat}, values[i]),
                      quantizer::to_fp8x4({kFormat}, values[i] + 4)};
    if (places.has(i)) places.bytes[places.at(i)] = words;
  }
}

template <Producer kProducer, WideType kWide, int kVectors, bool kPlain>
__global__ __launch_bounds__(quantizer::kMaxThreads) void fused_held(
    const __grid_constant__ Arguments arguments) {
  arguments.start_next_if_bridging();
  const Places<kVectors> places(arguments, /*whole_row=*/kProducer == Producer::rmsnorm);
  RowScaling<kPlain> scaling(arguments, places.row);
  Vector values[kVectors];
  if constexpr (kProducer == Producer::swiglu) {
    if (!produce_swiglu<kWide>(arguments, places, scaling, values)) return scaling.sit_out();
  } else {
    produce_rmsnorm<kWide>(arguments, places, scaling, values);
  }
  float factors[kVectors];
  if (scaling.by_group()) {
    find_group_factors(scaling, places, values, factors);
  } else {
    Amax own = 0;
    if (scaling.needs_amax()) {
#pragma unroll
      for (const Vector& vector : values) own = max(own, amax_of(vector));
    }
    const float factor = scaling.needs_amax() ? scaling.of_block(own) : scaling.of_tensor();
    if (arguments.measuring) return;
#pragma unroll
    for (float& each : factors) each = factor;
  }
  arguments.task.format == Fp8Format::e4m3 ? store_bytes<Fp8Format::e4m3>(places, values, factors)
                                           : store_bytes<Fp8Format::e5m2>(places, values, factors);
  scaling.pad_tiled_scales();
}

}  // namespace fp8bench::fused
