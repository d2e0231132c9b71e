// The epilogue that is a SwiGLU and its quantizer. A block multiplies a tile of w's first half, and next the
// same tile of its second. Registers and shared memory are full meanwhile, so the first result waits in L2.
#pragma once

#include "kernels/fused/scaling.cuh"
#include "kernels/grouped/hopper/epilogue.cuh"

namespace fp8bench::hopper::grouped {

// A thread's 64 results, rounded. Words take turns between its two rows.
using Packed = uint32_t[kGroupedTileColumns / 4];

__device__ inline uint4* kept_at(const Arguments& arguments, int piece) {
  auto* kept =
      reinterpret_cast<uint4*>(static_cast<std::uint8_t*>(arguments.buffers.workspace) + kKeptOffset);
  return kept + blockIdx.x * (kKeptBytesPerBlock / sizeof(uint4)) + piece * kMathThreads + threadIdx.x;
}

__device__ inline void keep(const Arguments& arguments, const Packed& packed) {
#pragma unroll
  for (int word = 0; word < kGroupedTileColumns / 4; word += 4)
    __stcg(kept_at(arguments, word / 4),
           uint4{packed[word], packed[word + 1], packed[word + 2], packed[word + 3]});
}

// The four lanes of a row trade their pairs of bytes until each has 16 in one piece.
__device__ inline uint4 bytes_in_order(int lane, const float* values) {
  const auto word = [&](int at) { return quantizer::to_fp8x4({Fp8Format::e4m3}, values + 4 * at); };
  const uint4 got = transposed_in_fours(lane, {word(0), word(1), word(2), word(3)});
  return {__byte_perm(got.x, got.y, 0x5410), __byte_perm(got.z, got.w, 0x5410),
          __byte_perm(got.x, got.y, 0x7632), __byte_perm(got.z, got.w, 0x7632)};
}

template <bool kByGroup, WideType kWide>
__device__ void gate_row(const Gating& gating, const Seat& seat, const Tile& tile, int half, float weight,
                         const Packed& gates, const Packed& ups) {
  constexpr int kValues = kGroupedTileColumns / 4;
  float values[kValues], up[kValues];
#pragma unroll
  for (int index = 0; index < kValues; index += 2) {
    const float2 gate_pair = unpack_pair(kWide, gates[index + half]),
                 up_pair = unpack_pair(kWide, ups[index + half]);
    values[index] = gate_pair.x;
    values[index + 1] = gate_pair.y;
    up[index] = up_pair.x;
    up[index + 1] = up_pair.y;
  }
  if (gating.row_weights != nullptr) fused::weigh_input(gating.fusion, weight, values, up);
  fused::swiglu(gating.fusion, kWide, values, up);

  const int64_t row = tile.m + seat.row + 8 * half;
  const bool is_real = seat.row + 8 * half < tile.rows;
  const int column = tile.n - gating.columns;
  const float scale = kByGroup
                          ? gating.rule.near_scale_for(quantizer::amax_of_lanes(fused::amax_of(values), 4))
                          : __ldg(gating.scales);
  const int64_t place = kByGroup ? row + column / kScaleBlock * gating.scales_per_group : row;
  if (is_real && seat.column == 0) {
    if constexpr (kByGroup) gating.scales[place] = scale;
    if (gating.row_weights != nullptr)
      gating.weighted_scales[place] = scale * fused::output_weight(gating.fusion, weight);
  }
  const float factor = fused::factor_for(scale);
#pragma unroll
  for (float& value : values) value *= factor;
  auto* to = reinterpret_cast<uint4*>(gating.bytes + row * gating.stride + column) + seat.lane % 4;
#pragma unroll
  for (int part = 0; part < 2; ++part) {
    const uint4 bytes = bytes_in_order(seat.lane, values + part * kValues / 2);
    if (is_real) to[4 * part] = bytes;
  }
}

// `tile` is the second, and `packed` its results.
template <bool kByGroup>
__device__ void finish_gating(const Arguments& arguments, const Seat& seat, const Tile& tile,
                              Packed& packed) {
  const Gating& gating = arguments.gating;
  Packed kept;
#pragma unroll
  for (int word = 0; word < kGroupedTileColumns / 4; word += 4) {
    const uint4 piece = __ldcg(kept_at(arguments, word / 4));
    kept[word] = piece.x;
    kept[word + 1] = piece.y;
    kept[word + 2] = piece.z;
    kept[word + 3] = piece.w;
  }
  float weights[2] = {};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    if (gating.row_weights != nullptr && seat.row + 8 * half < tile.rows)
      weights[half] = __ldcg(gating.row_weights + tile.m + seat.row + 8 * half);
  }
  if (gating.fusion.gate_layout == GateLayout::up_first) {
#pragma unroll
    for (int word = 0; word < kGroupedTileColumns / 4; ++word) {
      const uint32_t up = kept[word];
      kept[word] = packed[word];
      packed[word] = up;
    }
  }
  if (arguments.out_type == WideType::bf16) {
    gate_row<kByGroup, WideType::bf16>(gating, seat, tile, 0, weights[0], kept, packed);
    gate_row<kByGroup, WideType::bf16>(gating, seat, tile, 1, weights[1], kept, packed);
  } else {
    gate_row<kByGroup, WideType::fp16>(gating, seat, tile, 0, weights[0], kept, packed);
    gate_row<kByGroup, WideType::fp16>(gating, seat, tile, 1, weights[1], kept, packed);
  }
}

}  // namespace fp8bench::hopper::grouped
