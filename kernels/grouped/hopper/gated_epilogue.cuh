// The wide tile's epilogue where it is a SwiGLU and its quantizer. The tile's first box of w is gate and its
// second up, so a thread holds both values, and four lanes hold a group.
#pragma once

#include "kernels/grouped/hopper/epilogue.cuh"
#include "kernels/grouped/hopper/gating.cuh"

namespace fp8bench::hopper::grouped {

// The four lanes of a row trade their pairs of bytes until each has 16 in one piece.
__device__ inline uint4 bytes_in_order(int lane, const float* values) {
  const auto word = [&](int at) { return quantizer::to_fp8x4({Fp8Format::e4m3}, values + 4 * at); };
  const uint4 got = transposed_in_fours(lane, {word(0), word(1), word(2), word(3)});
  return {__byte_perm(got.x, got.y, 0x5410), __byte_perm(got.z, got.w, 0x5410),
          __byte_perm(got.x, got.y, 0x7632), __byte_perm(got.z, got.w, 0x7632)};
}

// One of a thread's two rows. `tile.n` is a column of the SwiGLU's result.
template <bool kByGroup>
__device__ void gate_row(const Gating& gating, const Fusion& fusion, WideType type, const Seat& seat,
                         const Tile& tile, int half, float weight,
                         const float (&sums)[kWideTile.columns / 2]) {
  constexpr int kValues = kBoxColumns / 4;
  // A bf16 value is the upper half of its float.
  const auto rounded = [&](float sum) {
    return type == WideType::bf16 ? __uint_as_float(pack_pair(type, 0, sum)) : round_to(WideType::fp16, sum);
  };
  float values[kValues], up[kValues];
#pragma unroll
  for (int index = 0; index < kValues; ++index) {
    const int at = index / 2 * 4 + 2 * half + index % 2;
    values[index] = rounded(sums[at]);
    up[index] = rounded(sums[2 * kValues + at]);
  }
  fused::weigh_input(fusion, weight, values, up);
  fused::swiglu(fusion, type, values, up);

  const int64_t row = tile.m + seat.row + 8 * half;
  const bool is_real = seat.row + 8 * half < tile.rows;
  const float scale = kByGroup
                          ? gating.rule.near_scale_for(quantizer::amax_of_lanes(fused::amax_of(values), 4))
                          : __ldg(gating.scales);
  const int64_t place = kByGroup ? row + tile.n / kScaleBlock * gating.scales_per_group : row;
  if (is_real && seat.column == 0) {
    if constexpr (kByGroup) gating.scales[place] = scale;
    gating.store_weighted(place, scale, weight);
  }
  const float factor = fused::factor_for(scale);
#pragma unroll
  for (float& value : values) value *= factor;
  auto* to = reinterpret_cast<uint4*>(gating.bytes + row * gating.stride + tile.n) + seat.lane % 4;
#pragma unroll
  for (int part = 0; part < 2; ++part)
    ptx::store_four_if(is_real, to + 4 * part, bytes_in_order(seat.lane, values + part * kValues / 2));
}

template <bool kByGroup>
__device__ void gate_tile(const Gating& gating, WideType type, const Seat& seat, const Tile& tile,
                          const float (&sums)[kWideTile.columns / 2]) {
  float weights[2] = {1, 1};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    if (gating.row_weights != nullptr && seat.row + 8 * half < tile.rows)
      weights[half] = __ldcg(gating.row_weights + tile.m + seat.row + 8 * half);
  }
  const auto gate_rows = [&](const Fusion& fusion, WideType known) {
    gate_row<kByGroup>(gating, fusion, known, seat, tile, 0, weights[0], sums);
    gate_row<kByGroup>(gating, fusion, known, seat, tile, 1, weights[1], sums);
  };
  // The tensor core idles meanwhile. Without tests of the options, the sigmoids' slow instructions overlap
  // all the others.
  if (type != WideType::bf16) return gate_rows(gating.fusion, WideType::fp16);
  gating.has_no_options ? gate_rows(Fusion{}, WideType::bf16) : gate_rows(gating.fusion, WideType::bf16);
}

}  // namespace fp8bench::hopper::grouped
