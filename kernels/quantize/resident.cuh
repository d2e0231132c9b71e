// A dynamic scale for a tensor that the SMs can hold between them. Each has one block, which keeps its tiles
// in shared memory and its last in registers, while the blocks exchange their amaxes. Tiles that find no room
// are read again.
#pragma once

#include "kernels/quantize/meeting.cuh"
#include "kernels/quantize/recipe.cuh"

namespace fp8bench::quantizer {

template <WideType kWide>
__global__ __launch_bounds__(kMaxThreads) void quantize_resident(const Arguments arguments,
                                                                 const Meeting<kMostResidentBlocks> meeting,
                                                                 const ScaleRule rule) {
  extern __shared__ uint4 kept[];
  const Plan& plan = arguments.plan;
  Strand<kWide> strand(arguments, {0, int64_t{blockIdx.x} * plan.tiling.tile_columns});
  const int step = static_cast<int>(gridDim.x) * plan.tiling.tile_columns;
  const auto place_of = [&](int round, int vector) -> uint4& {
    return kept[(round * kThreadVectors + vector) * blockDim.x + threadIdx.x];
  };
  take_turn_in_stream();
  const unsigned turn = meeting.turn();

  Words<4> vectors[kThreadVectors];
  Amax amax = 0;
#pragma unroll 1
  for (int round = 0; round < plan.rounds; ++round) {
    if (round > 0) strand.move(step);
    strand.load(vectors);
    amax = max(amax, amax_of<kWide>(vectors));
    if (round >= plan.kept_rounds) continue;
#pragma unroll
    for (int i = 0; i < kThreadVectors; ++i)
      place_of(round, i) = {vectors[i].word[0], vectors[i].word[1], vectors[i].word[2], vectors[i].word[3]};
  }
  amax = amax_of_block(amax);
  meeting.tell(turn, amax);
  const Scale scale = rule.scale_for(meeting.largest(turn, amax));
  ScaleSlot(arguments, blockIdx.x == 0 && threadIdx.x == 0, {}).store(scale.stored);

#pragma unroll 1
  for (int round = plan.rounds - 1; round >= 0; --round) {
    if (round < plan.kept_rounds) {
#pragma unroll
      for (int i = 0; i < kThreadVectors; ++i) {
        const uint4 words = place_of(round, i);
        vectors[i] = {words.x, words.y, words.z, words.w};
      }
    } else if (round < plan.rounds - 1) {
      strand.load(vectors);
    }
    encode_strand(strand, vectors, rule.encoding(), [&](int) { return SameFactor{scale.factor}; });
    strand.move(-step);
  }
}

}  // namespace fp8bench::quantizer
