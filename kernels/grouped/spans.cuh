// Reads an expert's rows from the counts, and keeps them within x whatever the counts hold.
#pragma once

#include "kernels/grouped/problem.hpp"

namespace fp8bench {

struct alignas(8) Span {
  int begin = 0;
  int end = 0;

  [[nodiscard]] __device__ int rows() const { return end - begin; }
};

// Loads bypass L1, where an earlier kernel may have left older counts.
__device__ inline Span packed_span(const std::int32_t* offsets, int expert, int rows) {
  const int begin = expert == 0 ? 0 : min(max(__ldcg(offsets + expert - 1), 0), rows);
  return {begin, min(max(__ldcg(offsets + expert), begin), rows)};
}

// Without counts, every expert is full.
__device__ inline Span masked_span(const std::int32_t* counts, int expert, int capacity) {
  const int rows = counts == nullptr ? capacity : min(max(__ldcg(counts + expert), 0), capacity);
  return {expert * capacity, expert * capacity + rows};
}

}  // namespace fp8bench
