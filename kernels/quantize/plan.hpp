// How a variant runs a QuantizeProblem: with which kernels, and how their threads cover the matrix.
#pragma once

#include <cstddef>
#include <string_view>

#include "kernels/catalog.hpp"

namespace fp8bench::quantizer {

// A vector is 16 bytes of wide values, or the same elements in FP8. Every thread holds four.
inline constexpr int kVectorBytes = 16;
inline constexpr int kThreadVectors = 4;
inline constexpr int kMaxThreads = 1024;
inline constexpr int kBlockThreads = 256;  // where the scales leave a choice

inline constexpr int kMostResidentBlocks = 192;

// The shared memory in which a resident block may keep tiles.
constexpr int resident_shared_bytes(const DeviceLimits& device) {
  return device.shared_bytes_per_block - 1024;
}

// See AmaxTable.
constexpr std::size_t amax_table_bytes(int64_t slots) { return (1 + 2 * slots) * sizeof(float); }

constexpr int vector_elements(WideType wide) { return kVectorBytes / bytes_of(wide); }

struct Position {
  int64_t row = 0;
  int64_t column = 0;
};

// A thread block takes one tile. Its threads stand in rows of `lanes`, each on the vector next to its
// neighbour's, and a thread's own vectors lie a step apart: either along a row or down a column.
struct Tiling {
  int threads = 0;
  int lanes = 0;       // a power of two, or all the threads
  int lane_shift = 0;  // log2(lanes), rounded up
  int row_step = 0;
  int column_step = 0;
  int tile_rows = 0;
  int tile_columns = 0;
  unsigned tiles_across = 0;
  unsigned tiles_down = 0;

  [[nodiscard]] constexpr unsigned tiles() const { return tiles_across * tiles_down; }

  [[nodiscard]] constexpr unsigned lane_of(unsigned thread) const {
    return thread & ((1U << lane_shift) - 1);
  }

  [[nodiscard]] constexpr Position corner(unsigned tile) const {
    return {int64_t{tile / tiles_across} * tile_rows, int64_t{tile % tiles_across} * tile_columns};
  }

  // Where a thread's first vector starts. It may lie outside the matrix.
  [[nodiscard]] constexpr Position start(Position tile_corner, unsigned thread, int elements) const {
    return {tile_corner.row + (thread >> lane_shift), tile_corner.column + lane_of(thread) * elements};
  }
};

// An element's scale is in row `row >> row_shift` and column `column >> column_shift` of the scales.
struct ScaleGrid {
  int row_shift = 0;
  int column_shift = 0;
  Extent shape;

  [[nodiscard]] constexpr Position cell_of(Position element) const {
    return {element.row >> row_shift, element.column >> column_shift};
  }
};

enum class Method : std::uint8_t {
  given_scale,       // a static scale
  held,              // a row, block or small tensor stays in registers while its amax is found
  groups,            // likewise, with each of a thread's vectors in another group
  two_pass,          // a tensor or long row is read once for its amax, and once more
  two_pass_columns,  // likewise, with an amax per column
  resident,          // a tensor stays in the SMs while their blocks exchange amaxes
  strips,            // columns are measured and converted a strip at a time, in one kernel
  dequantize,
  dequantize_columns,
};

struct Plan {
  QuantizeProblem problem;  // a dense matrix with one scale has become a single row
  Method method = Method::held;
  bool streaming = false;  // the second pass tells L2 to evict its input and output first
  Tiling tiling;           // has no tiles where there is nothing to write
  ScaleGrid scales;
  int rounds = 1;       // tiles of each block that measures columns, or that is resident
  int kept_rounds = 0;  // of a resident block, in shared memory
  int lag = 0;          // teams between the measuring of a strip's tile and its converting
  std::size_t workspace_bytes = 0;

  [[nodiscard]] constexpr unsigned teams_per_strip() const {
    return (tiling.tiles_down + rounds - 1) / rounds;
  }
};

// Both throw std::invalid_argument unless the catalog offers `variant` for `problem` on `device`.
Plan plan_quantize(std::string_view variant, const QuantizeProblem& problem, const DeviceLimits& device);
Plan plan_dequantize(std::string_view variant, const QuantizeProblem& problem, const DeviceLimits& device);

}  // namespace fp8bench::quantizer
