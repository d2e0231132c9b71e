// A strand is the four vectors that one thread takes. All of a quantizer's traffic in elements goes through
// it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/enqueue.cuh"
#include "kernels/mx_scales.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/global_memory.cuh"
#include "kernels/quantize/plan.hpp"

namespace fp8bench::quantizer {

template <int kCount>
struct Words {
  std::uint32_t word[kCount];
};

// What a kernel is told about one of its two matrices.
struct Matrix {
  std::uint8_t* first = nullptr;
  int64_t row_bytes = 0;
  int64_t step_bytes = 0;  // from one of a thread's vectors to the next
};

struct Arguments {
  Plan plan;
  Matrix wide;
  Matrix fp8;
  void* scales = nullptr;
  int64_t scale_step = 0;  // between the scales of a thread's vectors
  int step = 0;            // between a thread's vectors, in Strand's measure of distance
  bool aligned = true;     // every vector of both matrices starts at a multiple of its size
  bool ragged = false;     // some vector is not aligned, or is cut short by the end of its row

  Arguments(const Plan& planned, const QuantizeBuffers& buffers) : plan(planned), scales(buffers.scales) {
    const QuantizeProblem& problem = plan.problem;
    const int elements = vector_elements(problem.wide);
    scale_step = scale_index(plan.scales.cell_of({plan.tiling.row_step, plan.tiling.column_step}));
    step = plan.tiling.row_step * elements + plan.tiling.column_step;
    const auto describe = [&](void* first, int64_t stride, int element_bytes) {
      aligned = aligned && reinterpret_cast<std::uintptr_t>(first) % (elements * element_bytes) == 0 &&
                (problem.fp8.rows == 1 || stride % elements == 0);
      return Matrix{static_cast<std::uint8_t*>(first), stride * element_bytes,
                    (plan.tiling.row_step * stride + plan.tiling.column_step) * element_bytes};
    };
    wide = describe(buffers.wide, problem.wide_stride, bytes_of(problem.wide));
    fp8 = describe(buffers.fp8, problem.fp8.strides.row, 1);
    ragged = !aligned || problem.fp8.columns % elements != 0;
  }

  [[nodiscard]] constexpr int64_t scale_index(Position cell) const {
    const ScaleIndex index = ScaleIndex::of(plan.problem.fp8);
    return index.of_row(cell.row) + index.of_column(cell.column);
  }
};

// Calls `update(i, vectors[i])` for each vector from a single copy of the code, which suits the rarer paths.
// Registers cannot be indexed, so the vectors rotate instead.
template <class Vector, class Update>
__device__ void update_in_a_loop(Vector (&vectors)[kThreadVectors], Update update) {
#pragma unroll 1
  for (int i = 0; i < kThreadVectors; ++i) {
    Vector current = vectors[0];
    update(i, current);
#pragma unroll
    for (int j = 1; j < kThreadVectors; ++j) vectors[j - 1] = vectors[j];
    vectors[kThreadVectors - 1] = current;
  }
}

// The first `bytes` of a vector, at any element's address; the rest reads as zero, which no amax notices.
template <int kCount>
__device__ Words<kCount> load_ragged(const std::uint8_t* from, int bytes) {
  using Piece = std::conditional_t<4 * kCount == kVectorBytes, std::uint16_t, std::uint8_t>;
  Words<kCount> words = {};
#pragma unroll
  for (int i = 0; i < 4 * kCount; i += sizeof(Piece)) {
    const std::uint32_t piece = i < bytes ? *reinterpret_cast<const Piece*>(from + i) : 0;
    words.word[i / 4] |= piece << (i % 4 * 8);
  }
  return words;
}

template <int kCount>
__device__ void store_ragged(std::uint8_t* to, Words<kCount> words, int bytes) {
  if ((reinterpret_cast<std::uintptr_t>(to) | bytes) % 4 == 0) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (4 * i < bytes) reinterpret_cast<std::uint32_t*>(to)[i] = words.word[i];
    }
  } else {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) {
      if (i < bytes) to[i] = static_cast<std::uint8_t>(words.word[i / 4] >> (i % 4 * 8));
    }
  }
}

// Call before the first read or write. In this order, at most two kernels of a stream ever overlap.
__device__ inline void take_turn_in_stream() {
  ptx::wait_for_previous_kernel();
  ptx::let_next_kernel_start();
}

template <WideType kWide>
class Strand {
 public:
  static constexpr int kElements = vector_elements(kWide);
  using Fp8Vector = Words<kElements / 4>;

  __device__ Strand(const Arguments& arguments, Position corner)
      : arguments_(arguments),
        start_(arguments.plan.tiling.start(corner, threadIdx.x, kElements)),
        wide_(arguments.wide.first + start_.row * arguments.wide.row_bytes + start_.column * bytes_of(kWide)),
        fp8_(arguments.fp8.first + start_.row * arguments.fp8.row_bytes + start_.column) {
    const QuantizeProblem& problem = arguments.plan.problem;
    const int rows = clamped(problem.fp8.rows - start_.row) * kElements;
    const int columns = clamped(problem.fp8.columns - start_.column);
    const bool down = arguments.plan.tiling.column_step == 0;
    length_ = down ? rows : columns;
    width_ = min(down ? columns : rows, kElements);
    whole_length_ = arguments.aligned && width_ == kElements ? length_ : 0;
  }

  // Moves it along its row by a few million columns at most, where its vectors lie along that row.
  __device__ void move(int columns) {
    start_.column += columns;
    wide_ += columns * bytes_of(kWide);
    fp8_ += columns;
    length_ = clamped(arguments_.plan.problem.fp8.columns - start_.column);
    whole_length_ = arguments_.aligned && width_ == kElements ? length_ : 0;
  }

  [[nodiscard]] __device__ Position position(int vector) const {
    const Tiling& tiling = arguments_.plan.tiling;
    return {start_.row + vector * tiling.row_step, start_.column + vector * tiling.column_step};
  }

  // How many of a vector's elements lie inside the matrix; 0 or less if none does.
  [[nodiscard]] __device__ int elements(int vector) const {
    return min(length_ - vector * arguments_.step, width_);
  }

  // The condition always holds, as addresses are shorter than 63 bits. It keeps the assembler from moving the
  // address arithmetic behind the wait, where it would add to the latency.
  __device__ void take_turn_in_stream() const {
    const auto computed =
        (reinterpret_cast<int64_t>(wide_) ^ reinterpret_cast<int64_t>(fp8_)) + whole_length_;
    if (computed != INT64_MAX) quantizer::take_turn_in_stream();
  }

  // Loading takes two calls. This one has no branch, so all four loads are in flight together.
  template <int kCount>
  __device__ void load_whole(Words<kCount> (&vectors)[kThreadVectors]) const {
    const std::uint64_t policy = ptx::l2_policy(arguments_.plan.streaming);
#pragma unroll
    for (int i = 0; i < kThreadVectors; ++i) {
      vectors[i] = {};
      if (whole(i)) ptx::load_words(vectors[i].word, address<kCount>(i), policy);
    }
  }

  template <int kCount>
  __device__ void load_rest(Words<kCount> (&vectors)[kThreadVectors]) const {
    if (!ragged()) return;
    update_in_a_loop(vectors, [&](int i, Words<kCount>& vector) {
      if (partial(i)) vector = load_ragged<kCount>(address<kCount>(i), elements(i) * kElementBytes<kCount>);
    });
  }

  template <int kCount>
  __device__ void load(Words<kCount> (&vectors)[kThreadVectors]) const {
    load_whole(vectors);
    load_rest(vectors);
  }

  template <int kCount>
  __device__ void store(Words<kCount> (&vectors)[kThreadVectors]) const {
    const std::uint64_t policy = ptx::l2_policy(arguments_.plan.streaming);
#pragma unroll
    for (int i = 0; i < kThreadVectors; ++i) {
      if (whole(i)) ptx::store_words(address<kCount>(i), vectors[i].word, policy);
    }
    if (!ragged()) return;
    update_in_a_loop(vectors, [&](int i, Words<kCount>& vector) {
      if (partial(i)) store_ragged(address<kCount>(i), vector, elements(i) * kElementBytes<kCount>);
    });
  }

 private:
  // A vector's size tells which matrix it belongs to.
  template <int kCount>
  static constexpr int kElementBytes = 4 * kCount / kElements;

  // Any distance beyond a tile is as good as another, and none is far below zero.
  __device__ static int clamped(int64_t distance) {
    return static_cast<int>(min(distance, int64_t{1} << 20));
  }

  template <int kCount>
  [[nodiscard]] __device__ const Matrix& matrix() const {
    return kElementBytes<kCount> == 1 ? arguments_.fp8 : arguments_.wide;
  }

  template <int kCount>
  [[nodiscard]] __device__ std::uint8_t* address(int vector) const {
    return (kElementBytes<kCount> == 1 ? fp8_ : wide_) + vector * matrix<kCount>().step_bytes;
  }

  [[nodiscard]] __device__ bool whole(int vector) const {
    return whole_length_ >= vector * arguments_.step + kElements;
  }
  [[nodiscard]] __device__ bool ragged() const { return arguments_.ragged && !whole(kThreadVectors - 1); }
  [[nodiscard]] __device__ bool partial(int vector) const { return !whole(vector) && elements(vector) > 0; }

  const Arguments& arguments_;
  Position start_;
  std::uint8_t* wide_;
  std::uint8_t* fp8_;
  // Distances to the matrix's edges, in which a row counts as a vector's worth of columns.
  int length_;        // in the direction of the steps
  int width_;         // across it, and at most one vector
  int whole_length_;  // length_ if vectors can move in one access, else 0
};

inline Grid grid_of(const Tiling& tiling, const LaunchOptions& options) {
  return {
      .blocks = dim3(tiling.tiles()), .threads = tiling.threads, .dependent = launches_dependently(options)};
}

}  // namespace fp8bench::quantizer
