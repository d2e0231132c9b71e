// Quantizers whose scales span many thread blocks. One kernel leaves the amaxes in an AmaxTable, and a second
// converts. The second goes backwards, since what was read last is still in L2.
#pragma once

#include "kernels/quantize/recipe.cuh"

namespace fp8bench::quantizer {

__device__ inline Position corner_going_backwards(const Tiling& tiling) {
  return tiling.corner(gridDim.x - 1 - blockIdx.x);
}

// The second pass starts only when the first has seen the input's producer end (take_turn_in_stream), so it
// can load at once, while the first is finishing.
template <WideType kWide>
__device__ void load_during_first_pass(const Strand<kWide>& strand, Words<4> (&vectors)[kThreadVectors],
                                       const AmaxTable& table) {
  strand.load_whole(vectors);
  strand.take_turn_in_stream();
  strand.load_rest(vectors);
  table.end_turn();
}

// For a tensor, or for rows so long that a tile lies within one. The slot is the row of the scales.
template <WideType kWide>
__global__ void __maxnreg__(kRegisters) measure_tiles(const Arguments arguments, const AmaxTable table) {
  const Position corner = arguments.plan.tiling.corner(blockIdx.x);
  const Strand<kWide> strand(arguments, corner);
  Words<4> vectors[kThreadVectors];
  strand.take_turn_in_stream();
  const unsigned turn = table.turn();
  strand.load(vectors);

  const Amax amax = amax_of_block(amax_of<kWide>(vectors));
  if (threadIdx.x == 0) table.add(turn, arguments.plan.scales.cell_of(corner).row, amax, corner.column == 0);
}

template <WideType kWide>
__global__ void __maxnreg__(kRegisters)
    quantize_tiles(const Arguments arguments, const AmaxTable table, const ScaleRule rule) {
  const Position corner = corner_going_backwards(arguments.plan.tiling);
  const Strand<kWide> strand(arguments, corner);
  Words<4> vectors[kThreadVectors];
  load_during_first_pass(strand, vectors, table);

  const int64_t slot = arguments.plan.scales.cell_of(corner).row;
  const Scale scale = rule.scale_for(table.at(slot));
  ScaleSlot(arguments, threadIdx.x == 0 && corner.column == 0 && corner.row == slot, corner)
      .store(scale.stored);
  encode_strand(strand, vectors, rule.encoding(), [&](int) { return SameFactor{scale.factor}; });
}

}  // namespace fp8bench::quantizer
