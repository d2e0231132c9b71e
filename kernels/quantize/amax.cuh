// The largest magnitude in vectors, in warps, in thread blocks, and across a grid. NaN never counts.
#pragma once

#include "kernels/quantize/strand.cuh"
#include "kernels/wide.cuh"

namespace fp8bench::quantizer {

// The bits of a float that is neither negative nor NaN, which order like the value.
using Amax = std::uint32_t;

// The larger magnitude in each of two words' one or two values. The signs that come out mean nothing.
template <WideType kWide>
__device__ std::uint32_t larger_magnitudes(std::uint32_t a, std::uint32_t b) {
  std::uint32_t larger;
  if constexpr (kWide == WideType::bf16) {
    asm("max.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(larger) : "r"(a), "r"(b));
  } else if constexpr (kWide == WideType::fp16) {
    asm("max.xorsign.abs.f16x2 %0, %1, %2;" : "=r"(larger) : "r"(a), "r"(b));
  } else {
    larger = __float_as_uint(fmaxf(fabsf(__uint_as_float(a)), fabsf(__uint_as_float(b))));
  }
  return larger;
}

template <WideType kWide>
__device__ float element_of(const Words<4>& vector, int index) {
  if constexpr (kWide == WideType::fp32) {
    return __uint_as_float(vector.word[index]);
  } else {
    const float2 pair = unpack_pair(kWide, vector.word[index / 2]);
    return index % 2 == 0 ? pair.x : pair.y;
  }
}

// Keeps in `largest` the larger magnitude of each element. Start it at zero, and it never holds a NaN.
template <WideType kWide>
__device__ void widen_to(Words<4>& largest, const Words<4>& vector) {
#pragma unroll
  for (int i = 0; i < 4; ++i) largest.word[i] = larger_magnitudes<kWide>(largest.word[i], vector.word[i]);
}

template <WideType kWide>
__device__ Amax amax_of(const Words<4>& vector) {
  Words<4> largest = {};
#pragma unroll
  for (const std::uint32_t word : vector.word)
    largest.word[0] = larger_magnitudes<kWide>(largest.word[0], word);
  return __float_as_uint(fmaxf(fabsf(element_of<kWide>(largest, 0)), fabsf(element_of<kWide>(largest, 1))));
}

template <WideType kWide>
__device__ Amax amax_of(const Words<4> (&vectors)[kThreadVectors]) {
  Words<4> largest = vectors[0];
#pragma unroll
  for (int i = 1; i < kThreadVectors; ++i) widen_to<kWide>(largest, vectors[i]);
  return amax_of<kWide>(largest);
}

// Over each run of `lanes` in a warp, where runs of `done` lanes are already reduced. Both are powers of two.
__device__ inline Amax amax_of_lanes(Amax amax, int lanes, int done = 1) {
#pragma unroll
  for (int distance = done; distance < 32; distance *= 2) {
    const Amax other = __shfl_xor_sync(~0U, amax, distance);
    if (distance < lanes) amax = max(amax, other);
  }
  return amax;
}

// Reduces two values over pairs of lanes with one shuffle: the lower lane gets `a` and the upper `b`.
__device__ inline Amax amax_of_either(Amax a, Amax b, unsigned distance) {
  const bool upper = (threadIdx.x & distance) != 0;
  return max(upper ? b : a, __shfl_xor_sync(~0U, upper ? a : b, distance));
}

// Each run of 4 to 32 `lanes` holds four groups, one in each of its vectors. Lane i gets the amax of vector i
// % 4, so that a thread works out one scale rather than four.
template <WideType kWide>
__device__ Amax amax_of_groups(const Words<4> (&vectors)[4], int lanes) {
  const Amax first = amax_of_either(amax_of<kWide>(vectors[0]), amax_of<kWide>(vectors[1]), 1);
  const Amax second = amax_of_either(amax_of<kWide>(vectors[2]), amax_of<kWide>(vectors[3]), 1);
  return amax_of_lanes(amax_of_either(first, second, 2), lanes, 4);
}

// Every thread gets the result. Call it once in a kernel.
__device__ inline Amax amax_of_block(Amax amax) {
  __shared__ Amax of_warp[kMaxThreads / 32];
  const unsigned lane = threadIdx.x % 32;
  amax = __reduce_max_sync(~0U, amax);
  if (lane == 0) of_warp[threadIdx.x / 32] = amax;
  __syncthreads();
  return __reduce_max_sync(~0U, lane < blockDim.x / 32 ? of_warp[lane] : 0);
}

// Carries amaxes from the first pass to the second. Launches take turns with two sets of slots: the first
// pass fills one set and zeroes the other for the next launch, so a replayed graph needs no memset.
class AmaxTable {
 public:
  AmaxTable(void* workspace, int64_t slots) : turn_(static_cast<Amax*>(workspace)), slots_(slots) {}

  [[nodiscard]] __device__ unsigned turn() const { return *turn_; }

  // First pass. `clears` must be set in at least one call for each slot.
  __device__ void add(unsigned turn, int64_t slot, Amax amax, bool clears) const {
    atomicMax(&set(turn)[slot], amax);
    if (clears) set(turn ^ 1)[slot] = 0;
  }

  // Second pass. One of the two is zero, so it need not know whose turn it is.
  [[nodiscard]] __device__ Amax at(int64_t slot) const { return max(set(0)[slot], set(1)[slot]); }

  // Second pass, from every thread.
  __device__ void end_turn() const {
    if (blockIdx.x == 0 && threadIdx.x == 0) atomicXor(turn_, 1);
  }

 private:
  [[nodiscard]] __device__ Amax* set(unsigned turn) const { return turn_ + 1 + turn * slots_; }

  Amax* turn_;
  int64_t slots_;
};

}  // namespace fp8bench::quantizer
