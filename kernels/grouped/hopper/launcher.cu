#include "kernels/gemm/hopper/host.hpp"
#include "kernels/grouped/hopper/arguments.cuh"

namespace fp8bench::hopper::grouped {

Gemm gemm_of(const Product& product, const GemmBuffers& buffers) {
  const Matrix w{buffers.w, 1, product.w.batches * product.n(), product.k(), product.w.strides.row, true};
  const auto last_rows = static_cast<int>((product.n() - 1) % kBoxColumns + 1);
  Gemm gemm{.w_maps = {tensor_map(w, kBoxColumns, kTileK, true), tensor_map(w, last_rows, kTileK, true)},
            .buffers = buffers,
            .x_stride = product.x.strides.row,
            .out_stride = product.out.strides.row,
            .scales = scale_steps(product),
            .n = static_cast<int>(product.n()),
            .k = static_cast<int>(product.k()),
            .k_blocks = static_cast<int>(product.k_blocks()),
            .out_type = product.out_type(),
            .x_scale_per_row = product.x.scaling.is_row(),
            .w_scale_per_row = product.w.scaling.is_row()};
  if (!product.bias) gemm.buffers.bias = nullptr;
  return gemm;
}

Launch launch(const GroupedVariant& variant, const GroupedProblem& problem, const GroupedBuffers& buffers,
              const LaunchOptions& options, const Gating& gating) {
  const Product& gemm = problem.gemm;
  if (problem.rows() == 0 || gemm.n() == 0) return [](cudaStream_t /*stream*/) {};
  const bool gated = gating.columns > 0, wide = variant.tile == kWideTile;
  const int column_step = gated ? kBoxColumns : kBoxColumns * (wide ? 2 : variant.cluster);
  Arguments arguments{
      .gemm = gemm_of(gemm, buffers.gemm),
      .counts = problem.has_counts ? buffers.counts : nullptr,
      .row_tokens = problem.gathers ? buffers.row_tokens : nullptr,
      .claims = static_cast<unsigned*>(buffers.workspace),
      .rows = static_cast<int>(problem.rows()),
      .experts = problem.experts(),
      .capacity = static_cast<int>(gemm.m()),
      .cluster = variant.cluster,
      .columns = static_cast<int>(ceil_div(gemm.n() - gating.columns, column_step)),
      .column_step = column_step,
      .boxes = {0, gated ? gating.columns : kBoxColumns},
      .layout = problem.layout,
      .reads_w_early = problem.reads_w_early,
      .gating = gating,
  };
  if (gating.fusion.gate_layout == GateLayout::up_first) std::swap(arguments.boxes[0], arguments.boxes[1]);
  // A kernel that gathers uses none of these.
  for (int box = 0; box < kXBoxes; ++box) {
    arguments.x_maps[box] =
        tensor_map({buffers.gemm.x, 1, problem.rows(), gemm.k(), gemm.x.strides.row, true}, x_box_rows(box),
                   kTileK, true);
  }
  if (variant.staged)
    arguments.strip_map = tensor_map({buffers.gemm.out, 2, problem.rows(), gemm.n(), gemm.out.strides.row},
                                     kStripRows, kStripColumns, true);

  const Kernel kernel =
      wide ? wide_kernel_for(promotion_of(gemm), gated) : tall_kernel_for(promotion_of(gemm), variant.staged);
  allow_all_shared_memory(kernel, options.device);
  Grid grid{.threads = TallLayout::kThreads,
            .shared_bytes = wide             ? WideLayout::kSharedBytes
                            : variant.staged ? StagedLayout::kSharedBytes
                                             : TallLayout::kSharedBytes,
            .cluster_blocks = variant.cluster,
            .dependent = launches_dependently(options)};
  grid.blocks = dim3(resident_clusters(kernel, grid, options.device) * variant.cluster);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace fp8bench::hopper::grouped
