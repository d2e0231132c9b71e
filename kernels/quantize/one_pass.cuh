// Quantizers that read their input once: a thread's strand waits in registers while its scale is found.
#pragma once

#include "kernels/quantize/recipe.cuh"
#include "kernels/quantize/recorded_amax.cuh"

namespace fp8bench::quantizer {

// A thread block holds a block, a small tensor or a row. Short rows take a part of a warp each.
template <WideType kWide>
__global__ void __maxnreg__(kRegisters) quantize_held(const Arguments arguments, const ScaleRule rule) {
  const Tiling& tiling = arguments.plan.tiling;
  const Strand<kWide> strand(arguments, tiling.corner(blockIdx.x));
  const bool short_rows = arguments.plan.problem.fp8.scaling.is_row() && tiling.lanes <= 32;
  const ScaleSlot slot(arguments, (short_rows ? tiling.lane_of(threadIdx.x) : threadIdx.x) == 0,
                       strand.position(0));
  Words<4> vectors[kThreadVectors];
  strand.take_turn_in_stream();
  strand.load(vectors);

  const Amax own = amax_of<kWide>(vectors);
  const Scale scale = rule.scale_for(short_rows ? amax_of_lanes(own, tiling.lanes) : amax_of_block(own));
  slot.store(scale.stored);
  encode_strand(strand, vectors, rule.encoding(), [&](int) { return SameFactor{scale.factor}; });
}

// Each of a thread's vectors lies in another group.
template <WideType kWide>
__global__ void __maxnreg__(kRegisters) quantize_groups(const Arguments arguments, const ScaleRule rule) {
  const Strand<kWide> strand(arguments, arguments.plan.tiling.corner(blockIdx.x));
  const int group_lanes =
      static_cast<int>(arguments.plan.problem.fp8.scaling.columns) / Strand<kWide>::kElements;
  const int lane_in_group = static_cast<int>(threadIdx.x) & (group_lanes - 1);
  const ScaleSlot slot(arguments, lane_in_group < kThreadVectors, strand.position(lane_in_group));
  Words<4> vectors[kThreadVectors];
  strand.take_turn_in_stream();
  strand.load(vectors);

  const Scale scale = rule.scale_for(amax_of_groups<kWide>(vectors, group_lanes));
  slot.store(scale.stored);

  encode_strand(strand, vectors, rule.encoding(), [&](int vector) {
    return SameFactor{__shfl_sync(~0U, scale.factor, vector, kThreadVectors)};
  });
  if (const Operand& fp8 = arguments.plan.problem.fp8; fp8.has_tiled_scales())
    clear_padding(static_cast<std::uint8_t*>(arguments.scales), ScaleIndex::of(fp8),
                  arguments.plan.scales.shape);
}

template <WideType kWide>
__global__ void __maxnreg__(kRegisters)
    quantize_by_given_scale(const Arguments arguments, const ScaleRule rule, const AmaxRecord record) {
  const Strand<kWide> strand(arguments, arguments.plan.tiling.corner(blockIdx.x));
  Words<4> vectors[kThreadVectors];
  strand.take_turn_in_stream();
  strand.load(vectors);

  Encoding encoding = rule.encoding();
  const float factor =
      given_factor(load_wide(arguments.plan.problem.scale_type(), arguments.scales, 0), encoding);
  if (record.wanted()) record.add(amax_of_block(amax_of<kWide>(vectors)));
  encode_strand(strand, vectors, encoding, [&](int) { return SameFactor{factor}; });
}

}  // namespace fp8bench::quantizer
