// The SwiGLU. A block does it when its job completes a scope (plan.hpp) of the first product.
#pragma once

#include "kernels/moe/runs.cuh"

namespace fp8bench::moe {

// A part of the SwiGLU's result, in *strips* of 128 columns, and where its input lies.
struct Area {
  int first_row;
  int rows;
  int first_strip;
  int strips;
  const std::uint16_t* inputs;  // of its first row and strip
  int stride;
  int between_halves;  // of gate and up, unless they are interleaved
};

// A warp takes one strip of one row at a time, and a lane four of its results.
template <class Kind>
class Swiglu {
 public:
  __device__ Swiglu(const Arguments& arguments, const Routes& routes, const Area& area)
      : arguments_(arguments), gating_(arguments.gating), routes_(routes), area_(area) {}

  __device__ void write() const {
    __shared__ quantizer::Amax amaxes[kGroupRows];
    const bool measures_first = !kByGroup && !arguments_.hidden_is_static;
    if (measures_first) {
      if (threadIdx.x < kGroupRows) amaxes[threadIdx.x] = 0;
      sync_math();
    }
#pragma unroll 1
    for (int pass = measures_first ? 0 : 1; pass < 2; ++pass) {
#pragma unroll 1
      for (int index = static_cast<int>(threadIdx.x / 32); index < area_.rows * area_.strips;
           index += kMathWarps) {
        const int row = area_.strips == 1 ? index : index / area_.strips, strip = index - row * area_.strips;
        float values[kLaneValues];
        compute(row, strip, values);
        const quantizer::Amax amax = __reduce_max_sync(~0U, fused::amax_of(values));
        quantizer::Amax& of_scope = amaxes[arguments_.hidden_by_row ? row : 0];
        if (pass == 1) {
          store(area_.first_row + row, area_.first_strip + strip, measures_first ? of_scope : amax, values);
        } else if (lane() == 0) {
          atomicMax(&of_scope, amax);
        }
      }
      if (pass == 0) sync_math();
    }
  }

 private:
  static constexpr bool kByGroup = Kind::kScaled;
  static constexpr int kLaneValues = kScaleBlock / 32;

  static __device__ int lane() { return static_cast<int>(threadIdx.x % 32); }
  static __device__ int column_in(int strip) { return strip * kScaleBlock + lane() * kLaneValues; }

  // Past the row's end the results are zeros.
  __device__ void compute(int row, int strip, float (&gate)[kLaneValues]) const {
    const std::uint16_t* inputs = area_.inputs + int64_t{row} * area_.stride;
    const bool exists = column_in(area_.first_strip + strip) < gating_.columns;
    const bool has_up = gating_.fusion.activation_inputs() == 2;
    const bool interleaved = has_up && gating_.fusion.gate_layout == GateLayout::interleaved;
    const bool swapped = has_up && gating_.fusion.gate_layout == GateLayout::up_first;
    const int first = column_in(strip) * (interleaved ? 2 : 1),
              second = first + (interleaved ? kLaneValues : area_.between_halves);
    const uint2 low = exists ? *reinterpret_cast<const uint2*>(inputs + first) : uint2{};
    const uint2 high = exists && has_up ? *reinterpret_cast<const uint2*>(inputs + second) : uint2{};
    const auto halves = [&](unsigned which) {
      return uint2{__byte_perm(low.x, low.y, which), __byte_perm(high.x, high.y, which)};
    };
    float up[kLaneValues];
    unpack(interleaved ? halves(0x5410) : swapped ? high : low, gate);
    unpack(interleaved ? halves(0x7632) : swapped ? low : high, up);
    if (gating_.has_no_options) return fused::swiglu(Fusion{}, Kind::kWide, gate, up);
    fused::weigh_input(gating_.fusion, routes_.row_weights[area_.first_row + row], gate, up);
    fused::swiglu(gating_.fusion, Kind::kWide, gate, up);
  }

  __device__ void unpack(uint2 words, float (&values)[kLaneValues]) const {
    const float2 left = unpack_pair(Kind::kWide, words.x), right = unpack_pair(Kind::kWide, words.y);
    values[0] = left.x;
    values[1] = left.y;
    values[2] = right.x;
    values[3] = right.y;
  }

  __device__ void store(int row, int strip, quantizer::Amax amax, float (&values)[kLaneValues]) const {
    const bool is_static = !kByGroup && arguments_.hidden_is_static;
    const float scale = is_static ? __ldg(gating_.scales) : gating_.rule.near_scale_for(amax);
    const float factor = fused::factor_for(scale), weight = routes_.row_weights[row];
#pragma unroll
    for (float& value : values) value *= factor;
    const uint32_t bytes = quantizer::to_fp8x4({Fp8Format::e4m3}, values);
    uint32_t* mail = arguments_.hidden_mail(routes_.turn, row);
    const bool has_scale = lane() == 0 && (kByGroup || strip == 0);
    post<1>(mail + column_in(strip) / 4, {bytes});
    if (has_scale)
      post<1>(mail + arguments_.gemms[1].k_blocks * kTileK / 4 + strip,
              {__float_as_uint(scale * fused::output_weight(gating_.fusion, weight))});
    if (column_in(strip) < gating_.columns)
      *reinterpret_cast<uint32_t*>(gating_.bytes + row * gating_.stride + column_in(strip)) = bytes;
    if (!has_scale) return;
    const int64_t place = row + strip * gating_.scales_per_group;
    if (!is_static && (kByGroup || arguments_.hidden_by_row || row == 0)) gating_.scales[place] = scale;
    gating_.store_weighted(place, scale, weight);
  }

  const Arguments& arguments_;
  const hopper::grouped::Gating& gating_;
  const Routes& routes_;
  const Area& area_;
};

// Follows each unit of the first product. `copy` is that of add_runs().
template <class Kind>
__device__ void activate_if_complete(const Arguments& arguments, const Routes& routes, const Job& job,
                                     const Tile& tile, const uint32_t* copy) {
  const Plan& plan = arguments.plan;
  const Gemm& gemm = arguments.gemms[0];
  Area area{
      tile.m, tile.rows, job.unit, 1, nullptr, static_cast<int>(gemm.out_stride), arguments.gating.columns};
  sync_math();
  if (plan.scope != Scope::unit) {
    const bool whole = plan.scope == Scope::layer;
    area.first_strip = 0;
    area.strips = plan.cuts[0].units;
    const bool is_last =
        threadIdx.x == 0 && ptx::arrives_last(arguments.workspace + kScopeArrivals + (whole ? 0 : job.group),
                                              area.strips * (whole ? routes.group_count : 1));
    if (!ptx::any_of_threads(kMathBarrier, kMathThreads, is_last)) return;
    if (const Group last = routes.groups[routes.group_count - 1]; whole) {
      area.first_row = 0;
      area.rows = last.first + last.rows;
    }
  }
  area.inputs = static_cast<const std::uint16_t*>(gemm.buffers.out) + area.first_row * gemm.out_stride +
                area.first_strip * plan.cuts[0].unit_step;
  if (plan.scope == Scope::unit && plan.cuts[0].splits > 1) {
    area.inputs = reinterpret_cast<const std::uint16_t*>(copy);
    area.stride = 2 * kBoxColumns;
    area.between_halves = kBoxColumns;
  }
  Swiglu<Kind>(arguments, routes, area).write();
}

}  // namespace fp8bench::moe
