#include "kernels/gemm/hopper/launcher.hpp"

#include <cudaTypedefs.h>

#include <string>

#include "kernels/enqueue.cuh"
#include "kernels/gemm/hopper/arguments.hpp"

namespace fp8bench::hopper {
namespace {

struct Matrix {
  const void* data;
  int element_bytes;
  int64_t rows;
  int64_t columns;
  int64_t stride;
};

// Found through the runtime, so that the program links no driver library.
PFN_cuTensorMapEncodeTiled_v12000 map_encoder() {
  void* function = nullptr;
  cuda_check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault),
             "looking for the tensor-map encoder");
  if (function == nullptr) throw CudaError("this driver has no tensor-map encoder");
  return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
}

// Loads read zeros past the matrix's edges, and stores leave out what lies there.
CUtensorMap tensor_map(const Matrix& matrix, int box_rows, int box_columns, bool swizzled) {
  static const auto encode = map_encoder();
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(matrix.columns), static_cast<cuuint64_t>(matrix.rows)};
  const cuuint64_t stride_bytes = matrix.stride * matrix.element_bytes;
  const cuuint32_t box[] = {static_cast<cuuint32_t>(box_columns), static_cast<cuuint32_t>(box_rows)};
  const cuuint32_t steps[] = {1, 1};
  const CUtensorMapDataType type = matrix.element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                   : matrix.element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                               : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  CUtensorMap map;
  const CUresult status = encode(&map, type, 2, const_cast<void*>(matrix.data), sizes, &stride_bytes, box,
                                 steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                 swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw CudaError("CUDA error " + std::to_string(status) + " while making a tensor map");
  return map;
}

OperandMaps operand_maps(const Matrix& matrix, int box_rows) {
  const auto last_rows = static_cast<int>((matrix.rows - 1) % box_rows + 1);
  return {tensor_map(matrix, box_rows, kBlockSize, true), tensor_map(matrix, last_rows, kBlockSize, true)};
}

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

// The clusters that fit on the GPU with one block to an SM. A cluster cannot span two groups of SMs, so this
// can be less than their count suggests.
int resident_clusters(Kernel kernel, const Grid& grid, const DeviceLimits& device) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {static_cast<unsigned>(grid.cluster_blocks), 1, 1};
  const cudaLaunchConfig_t config{dim3(grid.cluster_blocks),
                                  dim3(grid.threads),
                                  static_cast<size_t>(device.shared_bytes_per_block),
                                  nullptr,
                                  &cluster,
                                  1};
  int count = 0;
  cuda_check(cudaOccupancyMaxActiveClusters(&count, kernel, &config), "counting the clusters that fit");
  return std::max(count, 1);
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
  allow_shared_bytes(kernel, options.device.shared_bytes_per_block);
  cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                  cudaSharedmemCarveoutMaxShared),
             "asking for all of an SM's shared memory");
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
