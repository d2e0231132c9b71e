// What the Hopper grouped GEMM is passed, and how it is launched.
#pragma once

#include "kernels/gemm/hopper/arguments.hpp"
#include "kernels/grouped/catalog.hpp"
#include "kernels/grouped/hopper/shared_layout.hpp"
#include "kernels/grouped/scale_steps.hpp"
#include "kernels/quantize/recipe.cuh"

namespace fp8bench::hopper::grouped {

// A tile fetches only the rows of x that it needs: in boxes of 8 rows, or of a multiple of 16.
inline constexpr int kXBoxes = kGroupedTileRows / 2 / 16 + 1;

constexpr int x_box_rows(int box) { return box == 0 ? 8 : 16 * box; }
constexpr int x_box_for(int rows) { return rows <= 8 ? 0 : (rows + 15) / 16; }

// Where the epilogue is a SwiGLU and its quantizer.
struct Gating {
  quantizer::ScaleRule rule{QuantizeProblem{}};
  Fusion fusion;
  int columns = 0;  // of the result: half of N
  std::uint8_t* bytes = nullptr;
  int64_t stride = 0;
  float* scales = nullptr;
  int64_t scales_per_group = 0;
  const float* row_weights = nullptr;
  float* weighted_scales = nullptr;
};

struct Arguments {
  OperandMaps w_maps;
  CUtensorMap x_maps[kXBoxes];
  GroupedBuffers buffers;
  int64_t out_stride;
  ScaleSteps scales;
  int rows;
  int n;
  int k_blocks;
  int experts;
  int capacity;
  int cluster;
  int columns;  // of tiles, counting a cluster's as one
  ExpertLayout layout;
  WideType out_type;
  bool x_scale_per_row;
  bool w_scale_per_row;
  bool reads_w_early;
  Gating gating;
};

using Kernel = void (*)(Arguments);

Kernel kernel_for(Promotion promotion, bool gated);

Launch launch(const GroupedVariant& variant, const GroupedProblem& problem, const GroupedBuffers& buffers,
              const LaunchOptions& options, const Gating& gating = {});

Gating gating_of(const FusedProblem& problem, const FusedBuffers& buffers);

}  // namespace fp8bench::hopper::grouped
