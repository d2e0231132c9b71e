// Turns a CUDA runtime status into an exception.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "kernels/launch.hpp"

namespace fp8bench {

// `doing` completes the sentence "... while", as in "copying the output".
inline void cuda_check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) {
    throw CudaError(std::string("CUDA error while ") + doing + ": " + cudaGetErrorString(status));
  }
}

}  // namespace fp8bench
