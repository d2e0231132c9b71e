// A square of the input in shared memory, which can be read along its rows or down its columns.
#pragma once

#include "kernels/cast/plan.hpp"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/quantize/amax.cuh"
#include "kernels/shifted.cuh"

namespace fp8bench::cast {

using quantizer::kVectorBytes;
using quantizer::Position;
using quantizer::Words;

inline constexpr int kThreads = 256;
// A thread takes a piece of a line at a time: the elements that make 16 bytes of FP8.
inline constexpr int kPiece = 16;
inline constexpr int kLineLanes = kSide / kPiece;

struct Input {
  const std::uint8_t* first;
  int64_t row_bytes;
  Extent extent;
  bool aligned;  // its rows start at multiples of 16 bytes
};

template <WideType kWide>
class Square {
 public:
  static constexpr int kBytes = bytes_of(kWide);
  static constexpr int kSharedBytes = kSide * kSide * kBytes;
  using Piece = Words<4>[kBytes];

  __device__ explicit Square(std::uint8_t* shared) : shared_(shared) {}

  // From all threads. What lies outside the matrix reads as zero.
  __device__ void load(const Input& input, Position corner) const {
    constexpr int kRowVectors = kSide * kBytes / kVectorBytes, kRowsAtOnce = kThreads / kRowVectors;
    const int top = threadIdx.x / kRowVectors, byte = threadIdx.x % kRowVectors * kVectorBytes;
    const auto rows = static_cast<int>(min(input.extent.rows - corner.row, int64_t{kSide}));
    const int bytes =
        static_cast<int>(min(input.extent.columns - corner.column, int64_t{kSide})) * kBytes - byte;
    const std::uint8_t* from =
        input.first + (corner.row + top) * input.row_bytes + corner.column * kBytes + byte;
    const int64_t step = kRowsAtOnce * input.row_bytes;
    int row = top;
    if (input.aligned && bytes >= kVectorBytes) {
#pragma unroll 4
      for (; row < rows; row += kRowsAtOnce, from += step)
        ptx::copy_16_async_if(true, ptx::shared_address(at(row, byte)), from);
    }
#pragma unroll 1
    for (; row < kSide; row += kRowsAtOnce, from += step)
      store(at(row, byte), quantizer::load_ragged<4>(from, row < rows ? bytes : 0));
    ptx::commit_copies();
    ptx::wait_for_copies<0>();
    __syncthreads();
  }

  // The piece from element `first` of a row, or with `kDown` of a column.
  template <bool kDown>
  __device__ void read(Piece& piece, int line, int first) const {
    if constexpr (kDown) {
      using Bits = std::conditional_t<kBytes == 4, std::uint32_t, std::uint16_t>;
      const auto* column = reinterpret_cast<const Bits*>(at(first, line * kBytes));
#pragma unroll
      for (int word = 0; word < 4 * kBytes; ++word) {
        piece[word / 4].word[word % 4] =
            kBytes == 4 ? column[word * kSide]
                        : __byte_perm(column[2 * word * kSide], column[(2 * word + 1) * kSide], 0x5410);
      }
    } else {
#pragma unroll
      for (int vector = 0; vector < kBytes; ++vector) {
        const uint4 words = *reinterpret_cast<const uint4*>(at(line, first * kBytes + vector * kVectorBytes));
        piece[vector] = {words.x, words.y, words.z, words.w};
      }
    }
  }

 private:
  static __device__ void store(std::uint8_t* to, const Words<4>& vector) {
    *reinterpret_cast<uint4*>(to) = {vector.word[0], vector.word[1], vector.word[2], vector.word[3]};
  }

  // Each 16 rows permute their vectors differently, so that the pieces of a column fall in different banks.
  [[nodiscard]] __device__ std::uint8_t* at(int row, int byte) const {
    return shared_ + row * kSide * kBytes + (byte ^ (row / kPiece * kVectorBytes));
  }

  std::uint8_t* shared_;
};

// Stores a whole line at any address, and all of the line's lanes call it. Each lane joins the end of its
// neighbour's piece to the start of its own, which gives an aligned vector. In the first lane, that vector
// holds the line's two ragged ends instead, and each lane stores two of those bytes.
__device__ inline void store_line(std::uint8_t* to, uint4 own) {
  const unsigned lane = threadIdx.x % kLineLanes, lanes = 0xFFU << (threadIdx.x % 32 - lane);
  const auto of_lane = [&](uint4 words, unsigned from) {
    const auto one = [&](std::uint32_t word) { return __shfl_sync(lanes, word, from, kLineLanes); };
    return uint4{one(words.x), one(words.y), one(words.z), one(words.w)};
  };
  const unsigned early = reinterpret_cast<std::uintptr_t>(to) % kPiece;
  const uint4 previous = of_lane(own, lane + kLineLanes - 1);
  const uint4 vector = early == 0 ? own : shifted(previous, own, kPiece - early), ends = of_lane(vector, 0);
  if (lane > 0) *reinterpret_cast<uint4*>(to - early) = vector;
  std::uint8_t* first = to - early - lane * kPiece;
  const auto store_byte = [&](unsigned byte, std::uint32_t low, std::uint32_t high) {
    first[byte < early ? byte + kSide : byte] = static_cast<std::uint8_t>(__byte_perm(low, high, lane));
  };
  store_byte(lane, ends.x, ends.y);
  store_byte(lane + kLineLanes, ends.z, ends.w);
}

}  // namespace fp8bench::cast
