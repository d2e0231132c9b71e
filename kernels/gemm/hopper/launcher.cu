#include "kernels/gemm/hopper/launcher.hpp"

#include "kernels/gemm/hopper/host.hpp"

namespace fp8bench::hopper {
namespace {

void add_maps(const TileShape& tile, const GemmProblem& problem, Arguments& arguments) {
  const GemmBuffers& buffers = arguments.buffers;
  arguments.x_maps = operand_maps({buffers.x, 1, problem.m, problem.k, problem.x_stride}, tile.m);
  arguments.w_maps =
      operand_maps({buffers.w, 1, problem.n, problem.k, problem.w_stride}, tile.n / arguments.cluster_m);
  if (problem.block_scaled()) {
    const int64_t padded_m = problem.x_scale_strides().column;
    const Matrix x_scales{buffers.x_scales, 4, problem.k_blocks(), padded_m, padded_m};
    const Matrix w_scales{buffers.w_scales, 4, ceil_div(problem.n, kBlockSize), problem.k_blocks(),
                          problem.w_scale_strides().row};
    const auto x_scale_box = static_cast<int>(std::min<int64_t>(tile.m, padded_m));
    arguments.x_scale_bytes = x_scale_box * 4;
    arguments.x_scale_map = tensor_map(x_scales, 1, x_scale_box, false);
    arguments.w_scale_map =
        tensor_map(w_scales, Stage{tile, Promotion::scaled}.w_scale_rows(), Stage::kWScaleColumns, false);
  }
  if (!tile.swapped() && arguments.aligned_out && problem.out_type != WideType::fp32) {
    const Matrix out{buffers.out, 2, problem.m, problem.n, problem.out_stride};
    arguments.strip_map = tensor_map(out, kStripRows, kStripColumns, true);
    if (const int rest = tile.n % kStripColumns)
      arguments.last_strip_map = tensor_map(out, kStripRows, rest, false);
  }
}

}  // namespace

Launch launch(const GemmVariant& variant, const Schedule& schedule, const GemmProblem& problem,
              const GemmBuffers& buffers, const LaunchOptions& options) {
  const int out_bytes = bytes_of(problem.out_type);
  Arguments arguments{
      .buffers = buffers,
      .schedule = schedule,
      .w_stride = problem.w_stride,
      .out_stride = problem.out_stride,
      .m = static_cast<int>(problem.m),
      .n = static_cast<int>(problem.n),
      .k_blocks = static_cast<int>(problem.k_blocks()),
      .cluster_m = variant.cluster_m,
      .k_splits = variant.arithmetic.k_splits,
      .out_type = problem.out_type,
      .bias_type = problem.bias_type(),
      .x_scale_per_row = problem.x_granularity == Granularity::row,
      .w_scale_per_row = problem.w_granularity == Granularity::row,
      .probed = buffers.probe.tile_sm != nullptr || buffers.probe.faulty_sm >= 0,
      .aligned_out = problem.n * out_bytes % 16 == 0 && problem.out_stride * out_bytes % 16 == 0,
  };
  if (!problem.bias) arguments.buffers.bias = nullptr;
  for (int split = 0; split <= arguments.k_splits; ++split) {
    arguments.split_begins[split] = k_split_begin(arguments.k_blocks, arguments.k_splits, split);
  }
  const TileShape& tile = kTileShapes[variant.shape_index];
  add_maps(tile, problem, arguments);

  const Kernel kernel =
      (tile.swapped() ? low_latency_kernel_for : persistent_kernel_for)(variant.shape_index, problem);
  allow_all_shared_memory(kernel, options.device);
  Grid grid{.threads = tile.threads(),
            .shared_bytes = schedule.shared.bytes,
            .cluster_blocks = variant.cluster_m * variant.arithmetic.k_splits,
            .dependent = launches_dependently(options)};
  int clusters = schedule.order.count();
  if (schedule.shared.results != 0)
    clusters = std::min(clusters, resident_clusters(kernel, grid, options.device));
  grid.blocks = dim3(clusters * grid.cluster_blocks);
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, arguments); };
}

}  // namespace fp8bench::hopper
