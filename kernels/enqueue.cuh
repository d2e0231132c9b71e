// The one place where our kernels are put on a stream.
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda_check.hpp"

namespace fp8bench {

struct Grid {
  dim3 blocks;
  int threads = 0;
  int shared_bytes = 0;
  int cluster_blocks = 1;  // along x
  bool dependent = false;  // the kernel must call ptx::wait_for_previous_kernel()
  bool resident = false;   // its blocks wait for each other, so the driver must start them all or none
};

// Whether launches made with these options may overlap the previous kernel.
inline bool launches_dependently(const LaunchOptions& options) {
  return options.dependent_launch && options.device.sm >= 90;
}

// The grid of one of a launch's later kernels.
inline Grid overlapping(Grid grid, const LaunchOptions& options) {
  grid.dependent = launches_dependently(within_launch(options));
  return grid;
}

// Call once, outside any capture, for a kernel that takes more than 48 KiB of shared memory.
template <class... Parameters>
void allow_shared_bytes(void (*kernel)(Parameters...), int bytes) {
  cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
             "raising a kernel's shared memory limit");
}

template <class... Parameters, class... Arguments>
void enqueue(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
             const Arguments&... arguments) {
  cudaLaunchAttribute attributes[3] = {};
  unsigned count = 0;
  if (grid.dependent) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.resident) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  }
  if (grid.cluster_blocks > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(grid.cluster_blocks), 1, 1};
  }
  const cudaLaunchConfig_t config{grid.blocks, dim3(grid.threads), static_cast<size_t>(grid.shared_bytes),
                                  stream,      attributes,         count};
  cuda_check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace fp8bench
