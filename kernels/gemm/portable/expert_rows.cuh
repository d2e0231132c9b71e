// Which expert's rows a block of the portable GEMM takes in a grouped problem. The grid has a row of tiles
// for every one that the counts could ask for, and a block whose own they do not ask for gets no rows.
#pragma once

#include "kernels/gemm/portable/layout.cuh"
#include "kernels/grouped/spans.cuh"

namespace fp8bench::portable {

// Every thread of the block calls this.
__device__ inline Corner expert_rows(const Arguments& arguments, int tile_row) {
  const auto rows = static_cast<int>(arguments.problem.m());
  if (arguments.layout == ExpertLayout::aligned) {
    static_assert(kPortableTileM == kExpertAlignment);
    const int first = tile_row * kPortableTileM, own = first + static_cast<int>(threadIdx.x);
    const int expert = __ldcg(arguments.counts + first);
    const int real = __syncthreads_count(threadIdx.x < kPortableTileM && own < rows &&
                                         __ldcg(arguments.counts + own) >= 0);
    return {
        .m = first, .m_end = expert >= 0 && expert < arguments.experts ? first + real : 0, .expert = expert};
  }
  if (arguments.layout == ExpertLayout::masked) {
    const int tiles = ceil_div(rows, kPortableTileM);
    const int expert = tile_row / tiles;
    const Span span = masked_span(arguments.counts, expert, rows);
    return {.m = span.begin + tile_row % tiles * kPortableTileM, .m_end = span.end, .expert = expert};
  }
  // Each expert adds at most one tile to those that its rows fill, so this leaves room for all before it.
  const auto first_tile_row = [&](int expert) {
    return packed_span(arguments.counts, expert, rows).begin / kPortableTileM + expert;
  };
  int expert = 0;
  for (int step = kMaxExperts / 2; step > 0; step /= 2) {
    if (expert + step < arguments.experts && first_tile_row(expert + step) <= tile_row) expert += step;
  }
  const Span span = packed_span(arguments.counts, expert, rows);
  return {.m = span.begin + int64_t{tile_row - span.begin / kPortableTileM - expert} * kPortableTileM,
          .m_end = span.end,
          .expert = expert};
}

}  // namespace fp8bench::portable
