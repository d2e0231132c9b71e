// What the Hopper grouped GEMM is passed, and how it is launched.
#pragma once

#include "kernels/grouped/catalog.hpp"
#include "kernels/grouped/hopper/gating.cuh"
#include "kernels/grouped/hopper/gemm.cuh"
#include "kernels/grouped/hopper/shared_layout.hpp"

namespace fp8bench::hopper::grouped {

// A tile fetches only the rows of x that it needs: in boxes of 8 rows, or of a multiple of 16.
inline constexpr int kXBoxes = kTallTile.rows / 2 / 16 + 1;

constexpr int x_box_rows(int box) { return box == 0 ? 8 : 16 * box; }
constexpr int x_box_for(int rows) { return rows <= 8 ? 0 : (rows + 15) / 16; }

struct Arguments {
  Gemm gemm;
  CUtensorMap x_maps[kXBoxes];
  CUtensorMap strip_map;  // the output, where it is staged
  const std::int32_t* counts;
  const std::int32_t* row_tokens;  // null unless x is gathered
  unsigned* claims;
  int rows;
  int experts;
  int capacity;
  int cluster;
  int columns;      // of tiles. Where a cluster's tiles lie side by side, they count as one.
  int column_step;  // from one of those to the next
  int boxes[2];     // where a wide tile's boxes of w begin, from its first column
  ExpertLayout layout;
  bool reads_w_early;
  Gating gating;
};

using Kernel = void (*)(Arguments);

Kernel tall_kernel_for(Promotion promotion, bool staged);
Kernel wide_kernel_for(Promotion promotion, bool gated);

Launch launch(const GroupedVariant& variant, const GroupedProblem& problem, const GroupedBuffers& buffers,
              const LaunchOptions& options, const Gating& gating = {});

}  // namespace fp8bench::hopper::grouped
