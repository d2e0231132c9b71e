// The kernels that follow the sort where the GEMM gathers its own rows: tokens are quantized in place, and
// only their scales go to the rows.
#pragma once

#include "kernels/routing/sort.cuh"

namespace fp8bench::routing {

inline constexpr int kGroupLanes = kScaleBlock / kVectorElements;

// To the bytes and scales that quantize_groups() gives. Each run of kGroupLanes holds a group in each of its
// vectors, whose first two words become the bytes. Lane i gets the scale of vector i % 4.
template <WideType kWide>
__device__ quantizer::Scale encode_groups(const quantizer::ScaleRule& rule,
                                          quantizer::Words<4> (&vectors)[kThreadVectors]) {
  const quantizer::Scale scale = rule.scale_for(quantizer::amax_of_groups<kWide>(vectors, kGroupLanes));
  quantizer::encode_vectors<kWide>(vectors, rule.encoding(), [&](int vector) {
    return quantizer::SameFactor{__shfl_sync(~0U, scale.factor, vector, kThreadVectors)};
  });
  return scale;
}

// A warp takes a piece of one token. It needs nothing of the sort, and so waits for that only at its end.
template <WideType kWide>
__global__ __launch_bounds__(kThreads) void quantize_tokens(const __grid_constant__ Arguments arguments) {
  const QuantizeProblem& tokens = arguments.problem.tokens;
  const auto pieces = static_cast<unsigned>(ceil_div(tokens.fp8.columns, kPieceColumns));
  const unsigned piece = blockIdx.x * kWarps + threadIdx.x / 32, token = piece / pieces,
                 lane = threadIdx.x % 32;
  const int64_t end = token < arguments.problem.routing.tokens ? tokens.fp8.columns : 0;
  const auto column = [&](unsigned vector) {
    return piece % pieces * kPieceColumns + (vector * 32 + lane) * kVectorElements;
  };
  const auto* from =
      static_cast<const std::uint16_t*>(arguments.buffers.tokens.wide) + token * tokens.wide_stride;
  quantizer::Words<4> vectors[kThreadVectors] = {};
#pragma unroll
  for (int vector = 0; vector < kThreadVectors; ++vector) {
    if (column(vector) < end)
      ptx::load_words(vectors[vector].word, from + column(vector), ptx::l2_policy(true));
  }
  const float scale = encode_groups<kWide>(arguments.rule, vectors).stored;
  std::uint8_t* to = arguments.buffers.tokens.fp8 + token * tokens.fp8.strides.row;
#pragma unroll
  for (int vector = 0; vector < kThreadVectors; ++vector)
    ptx::store_pair_if(column(vector) < end, to + column(vector),
                       {vectors[vector].word[0], vectors[vector].word[1]});
  const unsigned group = column(lane % kThreadVectors) / kScaleBlock;
  if (lane % kGroupLanes < kThreadVectors && group * kScaleBlock < end)
    arguments.kept_scales(token)[group] = scale;
  if (blockIdx.x == gridDim.x - 1)
    quantizer::take_turn_in_stream();
  else
    ptx::let_next_kernel_start();
}

// All threads of a grid call this.
__device__ inline void copy_tensor_scale(const Arguments& arguments) {
  if (blockIdx.x == 0 && threadIdx.x == 0 && arguments.problem.tokens.fp8.scaling.is_tensor())
    *arguments.buffers.row_scales = __ldcg(static_cast<const float*>(arguments.buffers.tokens.scales));
}

// A thread takes one row, and one sector of its token's scales.
inline constexpr int kGatheredScales = 8;

__global__ __launch_bounds__(kThreads) void gather_scales(const __grid_constant__ Arguments arguments) {
  const Operand& tokens = arguments.problem.tokens.fp8;
  const auto groups = tokens.scaling.is_group() ? static_cast<int>(ceil_div(tokens.columns, kScaleBlock)) : 1;
  const unsigned sectors = ceil_div(groups, kGatheredScales);
  const int64_t row = int64_t{blockIdx.x / sectors} * kThreads + threadIdx.x;
  const int first = static_cast<int>(blockIdx.x % sectors) * kGatheredScales;
  const Strides to = arguments.problem.row_scale_strides;
  quantizer::take_turn_in_stream();
  copy_tensor_scale(arguments);
  if (tokens.scaling.is_tensor() ||
      row >= __ldcg(arguments.buffers.offsets + arguments.problem.routing.experts - 1))
    return;
  const int token = __ldcg(arguments.buffers.row_tokens + row);
  if (tokens.scaling.is_row()) {
    arguments.buffers.row_scales[row * to.row] =
        __ldcg(static_cast<const float*>(arguments.buffers.tokens.scales) + token * tokens.scale_strides.row);
    return;
  }
  const auto* from = reinterpret_cast<const float4*>(arguments.kept_scales(token) + first);
  const float4 low = __ldcg(from), high = first + 4 < groups ? __ldcg(from + 1) : float4{};
  const float scales[kGatheredScales] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int index = 0; index < kGatheredScales; ++index) {
    if (first + index < groups)
      arguments.buffers.row_scales[row * to.row + (first + index) * to.column] = scales[index];
  }
}

}  // namespace fp8bench::routing
