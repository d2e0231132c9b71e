// Quantizers with a scale for each column. Strands run downwards, and thread i also looks after column i of
// the tile.
#pragma once

#include "kernels/ptx/between_blocks.cuh"
#include "kernels/quantize/two_pass.cuh"

namespace fp8bench::quantizer {

__device__ inline bool has_column(const Plan& plan, Position corner) {
  return static_cast<int>(threadIdx.x) < plan.tiling.tile_columns &&
         corner.column + threadIdx.x < plan.problem.fp8.columns;
}

// Of this thread's column, in `rounds` tiles from `corner` down.
template <WideType kWide>
__device__ Amax amax_of_column(const Arguments& arguments, Position corner) {
  constexpr int kElements = Strand<kWide>::kElements;
  static_assert(32 * kElements <= kBlockThreads);
  __shared__ Amax of_column[kBlockThreads + kBlockThreads / 32];
  const auto padded = [](unsigned column) { return column + column / 32; };  // against bank conflicts
  const Plan& plan = arguments.plan;
  of_column[padded(threadIdx.x)] = 0;
  __syncthreads();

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
  return of_column[padded(threadIdx.x)];
}

template <WideType kWide, class AmaxOf>
__device__ void encode_columns(const Arguments& arguments, const ScaleRule& rule, Position corner,
                               const Strand<kWide>& strand, Words<4> (&vectors)[kThreadVectors],
                               AmaxOf amax_of) {
  __shared__ alignas(16) float of_column[kBlockThreads];
  const Plan& plan = arguments.plan;
  const int64_t column = corner.column + threadIdx.x;
  Scale scale = {.factor = 1.0F};
  if (has_column(plan, corner)) {
    scale = rule.scale_for(amax_of(column));
    ScaleSlot(arguments, corner.row == 0, {0, column}).store(scale.stored);
  }
  of_column[threadIdx.x] = scale.factor;
  __syncthreads();

  const float* factors = &of_column[plan.tiling.lane_of(threadIdx.x) * Strand<kWide>::kElements];
  encode_strand(strand, vectors, rule.encoding(), [&](int) { return factors; });
}

template <WideType kWide>
__global__ void __maxnreg__(kRegisters) measure_columns(const Arguments arguments, const AmaxTable table) {
  Position corner = arguments.plan.tiling.corner(blockIdx.x);
  corner.row *= arguments.plan.rounds;
  take_turn_in_stream();
  const unsigned turn = table.turn();
  const Amax amax = amax_of_column<kWide>(arguments, corner);
  if (has_column(arguments.plan, corner)) table.add(turn, corner.column + threadIdx.x, amax, corner.row == 0);
}

template <WideType kWide>
__global__ void __maxnreg__(kRegisters)
    quantize_columns(const Arguments arguments, const AmaxTable table, const ScaleRule rule) {
  const Position corner = corner_going_backwards(arguments.plan.tiling);
  const Strand<kWide> strand(arguments, corner);
  Words<4> vectors[kThreadVectors];
  load_during_first_pass(strand, vectors, table);
  encode_columns(arguments, rule, corner, strand, vectors, [&](int64_t column) { return table.at(column); });
}

// A large input is read from memory once, if it is measured and converted one strip of columns after the
// other: a strip is still in L2 when its amaxes are known. The blocks come in teams. The first of a team
// measures `rounds` tiles, and each of the others converts a tile that a team further back has measured.
//
// A block waits only for blocks of lower numbers, which the GPU has started before it.
struct StripTable {
  Amax* amaxes;        // of each column
  unsigned* measured;  // how many teams have measured their part of each strip
};

// Comes first in each launch.
static __global__ void clear_words(unsigned* words, int64_t count) {
  take_turn_in_stream();
  if (const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count) words[index] = 0;
}

template <WideType kWide>
__global__ void __maxnreg__(kRegisters) quantize_strips(const Arguments arguments, const Arguments measuring,
                                                        const StripTable table, const ScaleRule rule) {
  const Plan& plan = arguments.plan;
  const unsigned team_blocks = plan.rounds + 1, place = blockIdx.x % team_blocks,
                 teams = plan.teams_per_strip();
  const int team = static_cast<int>(blockIdx.x / team_blocks) - (place == 0 ? 0 : plan.lag);
  const unsigned strip = team / teams, tile = team % teams * plan.rounds + (place == 0 ? 0 : place - 1);
  const Position corner{int64_t{tile} * plan.tiling.tile_rows, int64_t{strip} * plan.tiling.tile_columns};
  take_turn_in_stream();
  if (team < 0 || strip >= plan.tiling.tiles_across || tile >= plan.tiling.tiles_down) return;
  if (place == 0) {
    const Amax amax = amax_of_column<kWide>(measuring, corner);
    if (has_column(plan, corner)) atomicMax(&table.amaxes[corner.column + threadIdx.x], amax);
    __syncthreads();
    if (threadIdx.x == 0) ptx::count_and_release(&table.measured[strip]);
    return;
  }
  const Strand<kWide> strand(arguments, corner);
  Words<4> vectors[kThreadVectors];
  strand.load_whole(vectors);
  while (threadIdx.x == 0 && ptx::load_acquiring(&table.measured[strip]) < teams) {
  }
  strand.load_rest(vectors);
  __syncthreads();
  encode_columns(arguments, rule, corner, strand, vectors,
                 [&](int64_t column) { return __ldcg(&table.amaxes[column]); });
}

}  // namespace fp8bench::quantizer
