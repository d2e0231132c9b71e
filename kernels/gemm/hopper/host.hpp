// What the host asks of the driver for any Hopper kernel.
#pragma once

#include "kernels/enqueue.cuh"
#include "kernels/gemm/hopper/arguments.cuh"

namespace fp8bench::hopper {

struct Matrix {
  const void* data;
  int element_bytes;
  int64_t rows;
  int64_t columns;
  int64_t stride;
  // L2 fetches 256 bytes at a time, not 128. That suits memory, but merges fewer of the SMs' requests.
  bool wide_fetches = false;
};

// Loads read zeros past the matrix's edges, and stores leave out what lies there.
CUtensorMap tensor_map(const Matrix& matrix, int box_rows, int box_columns, bool swizzled);

// All batches are one matrix to the copy engine.
OperandMaps operand_maps(const Operand& operand, const void* data, int box_rows);

template <class Kernel>
void allow_all_shared_memory(Kernel kernel, const DeviceLimits& device) {
  allow_shared_bytes(kernel, device.shared_bytes_per_block);
  cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                  cudaSharedmemCarveoutMaxShared),
             "asking for all of an SM's shared memory");
}

// The clusters that fit on the GPU with one block to an SM. A cluster cannot span two groups of SMs, so this
// can be less than their count suggests.
template <class Kernel>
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

}  // namespace fp8bench::hopper
