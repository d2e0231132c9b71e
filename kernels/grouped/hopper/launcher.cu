#include "kernels/gemm/hopper/host.hpp"
#include "kernels/grouped/hopper/arguments.cuh"

namespace fp8bench::hopper::grouped {

Launch launch(const GroupedVariant& variant, const GroupedProblem& problem, const GroupedBuffers& buffers,
              const LaunchOptions& options, const Gating& gating) {
  const Product& gemm = problem.gemm;
  if (problem.rows() == 0 || gemm.n() == 0) return [](cudaStream_t /*stream*/) {};
  const bool gated = gating.columns > 0;
  Arguments arguments{
      .buffers = buffers,
      .out_stride = gemm.out.strides.row,
      .scales = scale_steps(gemm),
      .rows = static_cast<int>(problem.rows()),
      .n = static_cast<int>(gemm.n()),
      .k_blocks = static_cast<int>(gemm.k_blocks()),
      .experts = problem.experts(),
      .capacity = static_cast<int>(gemm.m()),
      .cluster = variant.cluster,
      .columns = static_cast<int>(ceil_div(gemm.n() - gating.columns, kGroupedTileColumns * variant.cluster)),
      .layout = problem.layout,
      .out_type = gemm.out_type(),
      .x_scale_per_row = gemm.x.scaling.is_row(),
      .w_scale_per_row = gemm.w.scaling.is_row(),
      .reads_w_early = problem.reads_w_early,
      .gating = gating,
  };
  if (!problem.has_counts) arguments.buffers.counts = nullptr;
  const Matrix w{buffers.gemm.w, 1, problem.experts() * gemm.n(), gemm.k(), gemm.w.strides.row, true};
  const auto last_rows = static_cast<int>((gemm.n() - 1) % kGroupedTileColumns + 1);
  arguments.w_maps = {tensor_map(w, kGroupedTileColumns, kTileK, true),
                      tensor_map(w, last_rows, kTileK, true)};
  for (int box = 0; box < kXBoxes; ++box) {
    arguments.x_maps[box] =
        tensor_map({buffers.gemm.x, 1, problem.rows(), gemm.k(), gemm.x.strides.row, true}, x_box_rows(box),
                   kTileK, true);
  }

  const Kernel kernel = kernel_for(promotion_of(gemm), gated);
  allow_all_shared_memory(kernel, options.device);
  Grid grid{.threads = kThreads,
            .shared_bytes = kSharedBytes,
            .cluster_blocks = variant.cluster,
            .dependent = launches_dependently(options)};
  grid.blocks = dim3(resident_clusters(kernel, grid, options.device) * variant.cluster);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

Gating gating_of(const FusedProblem& problem, const FusedBuffers& buffers) {
  const QuantizeProblem& result = problem.result;
  return {.rule = quantizer::ScaleRule(result),
          .fusion = problem.fusion,
          .columns = static_cast<int>(result.fp8.columns),
          .bytes = buffers.result.fp8,
          .stride = result.fp8.strides.row,
          .scales = static_cast<float*>(buffers.result.scales),
          .scales_per_group = result.fp8.scale_strides.column,
          .row_weights = buffers.row_weights,
          .weighted_scales = buffers.weighted_scales};
}

}  // namespace fp8bench::hopper::grouped
