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

// In both column kernels strands run downwards, and thread i also looks after column i of the tile.
__device__ inline bool has_column(const Plan& plan, Position corner) {
  return static_cast<int>(threadIdx.x) < plan.tiling.tile_columns &&
         corner.column + threadIdx.x < plan.problem.fp8.columns;
}

template <WideType kWide>
__global__ void __maxnreg__(kRegisters) measure_columns(const Arguments arguments, const AmaxTable table) {
  constexpr int kElements = Strand<kWide>::kElements;
  static_assert(32 * kElements <= kBlockThreads);
  __shared__ Amax of_column[kBlockThreads + kBlockThreads / 32];
  const auto padded = [](unsigned column) { return column + column / 32; };  // against bank conflicts
  const Plan& plan = arguments.plan;
  Position corner = plan.tiling.corner(blockIdx.x);
  corner.row *= plan.rounds;
  of_column[padded(threadIdx.x)] = 0;
  __syncthreads();
  take_turn_in_stream();
  const unsigned turn = table.turn();

  Words<4> largest = {};
#pragma unroll 1
  for (int round = 0; round < plan.rounds; ++round) {
    Words<4> vectors[kThreadVectors];
    Strand<kWide>(arguments, {corner.row + round * plan.tiling.tile_rows, corner.column}).load(vectors);
#pragma unroll
    for (const Words<4>& vector : vectors) widen_to<kWide>(largest, vector);
  }
#pragma unroll
  for (int e = 0; e < kElements; ++e) {
    atomicMax(&of_column[padded(plan.tiling.lane_of(threadIdx.x) * kElements + e)],
              __float_as_uint(fabsf(element_of<kWide>(largest, e))));
  }
  __syncthreads();
  if (has_column(plan, corner)) {
    table.add(turn, corner.column + threadIdx.x, of_column[padded(threadIdx.x)], corner.row == 0);
  }
}

template <WideType kWide>
__global__ void __maxnreg__(kRegisters)
    quantize_columns(const Arguments arguments, const AmaxTable table, const ScaleRule rule) {
  __shared__ alignas(16) float of_column[kBlockThreads];
  const Plan& plan = arguments.plan;
  const Position corner = corner_going_backwards(plan.tiling);
  const Strand<kWide> strand(arguments, corner);
  Words<4> vectors[kThreadVectors];
  load_during_first_pass(strand, vectors, table);

  const int64_t column = corner.column + threadIdx.x;
  Scale scale = {.factor = 1.0F};
  if (has_column(plan, corner)) {
    scale = rule.scale_for(table.at(column));
    ScaleSlot(arguments, corner.row == 0, {0, column}).store(scale.stored);
  }
  of_column[threadIdx.x] = scale.factor;
  __syncthreads();

  const float* factors = &of_column[plan.tiling.lane_of(threadIdx.x) * Strand<kWide>::kElements];
  encode_strand(strand, vectors, rule.encoding(), [&](int) { return factors; });
}

}  // namespace fp8bench::quantizer
