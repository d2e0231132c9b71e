#include "kernels/gemm/hopper/launcher.hpp"

#include "kernels/gemm/hopper/host.hpp"

namespace fp8bench::hopper {
namespace {

MxSource mx_source(const Operand& operand) {
  const ScaleIndex index = ScaleIndex::of(operand);
  return {index, operand.scale_strides.batch, static_cast<int>(index.of_column(Stage::kMxGroups)),
          operand.scaling.row_shift()};
}

CUtensorMap w_scale_map(const TileShape& tile, const Product& problem, const float* scales) {
  const Strides& strides = problem.w.scale_strides;
  if (problem.w.scaling.is_group())
    return tensor_map({scales, 4, problem.k_blocks(), strides.column, strides.column}, 1, tile.n, false);
  return tensor_map(
      {scales, 4, problem.w.batches * ceil_div(problem.n(), kScaleBlock), problem.k_blocks(), strides.row},
      Stage{tile, Promotion::scaled}.w_scale_rows(), Stage::kWScaleColumns, false);
}

Kernel kernel_for(const GemmVariant& variant, const Product& problem) {
  if (variant.kernel == GemmKernel::low_latency) return low_latency_kernel_for(variant.shape_index, problem);
  return (problem.e5m2_operands() > 0 ? persistent_e5m2_kernel_for : persistent_kernel_for)(
      variant.shape_index, problem);
}

void add_maps(const TileShape& tile, const Product& problem, Arguments& arguments) {
  const GemmBuffers& buffers = arguments.buffers;
  const int64_t batches = problem.x.batches;
  arguments.x_maps = operand_maps(problem.x, buffers.x, tile.m);
  arguments.w_maps = operand_maps(problem.w, buffers.w, tile.n / arguments.cluster_m);
  if (problem.w.is_mx()) {
    arguments.mx_groups = static_cast<int>(problem.w.grid().columns);
    if (problem.x.is_mx()) arguments.x_mx = mx_source(problem.x);
    arguments.w_mx = mx_source(problem.w);
  } else if (problem.block_scaled()) {
    const int64_t padded_m = problem.x.scale_strides.column;
    const Matrix x_scales{buffers.x_scales, 4, batches * problem.k_blocks(), padded_m, padded_m};
    const auto x_scale_box = static_cast<int>(std::min<int64_t>(tile.m, padded_m));
    arguments.x_scale_bytes = x_scale_box * 4;
    arguments.x_scale_map = tensor_map(x_scales, 1, x_scale_box, false);
    arguments.w_scale_map = w_scale_map(tile, problem, buffers.w_scales);
  }
  const int out_bytes = bytes_of(problem.out.type);
  if (tile.swapped() || arguments.by_element) return;
  if (problem.adds) {
    const Matrix c{buffers.c, bytes_of(c_of(problem).type), problem.m(), problem.n(),
                   problem.out.strides.row};
    arguments.c_map = tensor_map(c, kStripRows, kStripColumns * 2 / c.element_bytes, true);
  }
  if (out_bytes == 1) return;
  const Matrix out{buffers.out, out_bytes, problem.m(), problem.n(), problem.out.strides.row};
  const int strip_columns = out_bytes == 2 ? kStripColumns : kFloatStripColumns;
  arguments.strip_map = tensor_map(out, kStripRows, strip_columns, true);
  if (const int rest = tile.n % strip_columns)
    arguments.last_strip_map = tensor_map(out, kStripRows, rest, false);
}

}  // namespace

Launch launch(const GemmVariant& variant, const Schedule& schedule, const Product& problem,
              const GemmBuffers& buffers, const LaunchOptions& options) {
  const int cluster_blocks = variant.cluster_m * variant.arithmetic.k_splits;
  Arguments arguments{
      .schedule = schedule,
      .cluster_blocks = Divisor(cluster_blocks),
      .m = static_cast<int>(problem.m()),
      .n = static_cast<int>(problem.n()),
      .k_blocks = static_cast<int>(problem.k_blocks()),
      .cluster_m = variant.cluster_m,
      .clusters = schedule.order.count(),
      .k_splits = variant.arithmetic.k_splits,
      .out_stride = problem.out.strides.row,
      .buffers = buffers,
      .out_type = problem.out_type(),
      .bias_type = problem.bias_type(),
      .x_scale_per_row = problem.x.scaling.is_row(),
      .w_scale_per_row = problem.w.scaling.is_row(),
      .probed = buffers.probe.tile_sm != nullptr || buffers.probe.faulty_sm >= 0,
      .general = !has_packed_output(problem),
      .by_element = !is_in_vectors(problem.out),
      .w_scales_per_batch = static_cast<int>(problem.w.scale_strides.batch),
      .output = {problem, buffers},
  };
  if (!problem.bias) arguments.buffers.bias = nullptr;
  for (int split = 0; split <= arguments.k_splits; ++split) {
    arguments.split_begins[split] = k_split_begin(arguments.k_blocks, arguments.k_splits, split);
  }
  const TileShape& tile = kTileShapes[variant.shape_index];
  add_maps(tile, problem, arguments);

  const Kernel kernel = kernel_for(variant, problem);
  allow_all_shared_memory(kernel, options.device);
  Grid grid{.threads = tile.threads(promotion_of(problem)),
            .shared_bytes = schedule.shared.bytes,
            .cluster_blocks = cluster_blocks,
            .dependent = schedule.starts_early && launches_dependently(options)};
  if (!tile.swapped() && schedule.shared.results != 0) {
    const int resident = resident_clusters(kernel, grid, options.device);
    arguments.clusters = blocks_per_batch(arguments.clusters, resident, problem.x.batches);
  }
  grid.blocks = dim3(arguments.clusters * cluster_blocks, static_cast<unsigned>(problem.x.batches));
  const Head head{
      .w = buffers.w,
      .stride = static_cast<std::uint64_t>(problem.w.strides.row * bytes_of(problem.w.type)),
      .blocks_per_column = Divisor(schedule.order.band_rows() * cluster_blocks),
      .rows = static_cast<std::uint32_t>(problem.n()),
      .bytes = static_cast<std::uint32_t>(schedule.head_bytes),
      .k_eighths = static_cast<std::uint32_t>(8 * problem.k_blocks() / variant.arithmetic.k_splits),
      .scrap = static_cast<std::uint32_t>(schedule.shared.scrap),
      .scrap_per_warp = static_cast<std::uint16_t>(schedule.shared.scrap_per_warp),
      .evict_first = schedule.stream_w,
  };
  return [=](cudaStream_t stream) { enqueue(kernel, grid, stream, head, arguments); };
}

}  // namespace fp8bench::hopper
