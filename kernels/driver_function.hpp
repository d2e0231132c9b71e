// The driver's functions are found through the runtime, so that nothing links to the driver's library.
#pragma once

#include <cudaTypedefs.h>

#include "kernels/cuda_check.hpp"

namespace fp8bench {

// As CUDA 12.0 has it.
template <class Function>
Function driver_function(const char* name) {
  void* function = nullptr;
  cuda_check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault),
             "looking for a function of the driver");
  if (function == nullptr) throw CudaError(std::string("this driver has no ") + name);
  return reinterpret_cast<Function>(function);
}

}  // namespace fp8bench
