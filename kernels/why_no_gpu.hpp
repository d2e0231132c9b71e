// Why CUDA finds no GPU. Its own message calls a missing driver too old, and names no version.
#pragma once

#include <cstdlib>
#include <string>

#include "kernels/cuda_check.hpp"

namespace fp8bench {

inline std::string cuda_version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// `status` is that of the call which looked for one.
inline std::string why_no_gpu(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return "the driver supports CUDA " + cuda_version_text(driver) + " and this build needs " +
           cuda_version_text(CUDART_VERSION) + "; update the driver";
  }
  if (status != cudaSuccess && status != cudaErrorNoDevice)
    return std::string("CUDA does not start: ") + cudaGetErrorString(status);
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return "the driver finds no GPU";
  return std::string("the driver finds no GPU with CUDA_VISIBLE_DEVICES='") + visible + "'";
}

}  // namespace fp8bench
