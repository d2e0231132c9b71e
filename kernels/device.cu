#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "kernels/device.hpp"
#include "kernels/driver_function.hpp"
#include "kernels/why_no_gpu.hpp"

namespace fp8bench {
namespace {

// The SM version whose code the driver runs on such a GPU.
int compiled_sm_for(int sm) {
  int newest = 0;
  for (const int compiled : {__CUDA_ARCH_LIST__}) {
    if (compiled / 10 <= sm) newest = std::max(newest, compiled / 10);
  }
  return newest;
}

double attribute(cudaDeviceAttr which, int gpu) {
  int value = 0;
  cuda_check(cudaDeviceGetAttribute(&value, which, gpu), "reading a GPU's properties");
  return value;
}

DeviceLimits query_limits(int gpu) {
  cudaDeviceProp device{};
  cuda_check(cudaGetDeviceProperties(&device, gpu), "reading a GPU's properties");
  const int sm = device.major * 10 + device.minor;
  return {.sm = sm,
          .sm_count = device.multiProcessorCount,
          .shared_bytes_per_sm = static_cast<int>(device.sharedMemPerMultiprocessor),
          .shared_bytes_per_block = static_cast<int>(device.sharedMemPerBlockOptin),
          .l2_bytes = device.l2CacheSize,
          .peak_memory_gbps = real_memory_gbps(device.name, reported_memory_gbps(gpu)),
          .code_sm = compiled_sm_for(sm)};
}

}  // namespace

double reported_memory_gbps(int gpu) {
  const double transfers_per_s = 2e3 * attribute(cudaDevAttrMemoryClockRate, gpu);  // two a cycle, from kHz
  return transfers_per_s * attribute(cudaDevAttrGlobalMemoryBusWidth, gpu) / 8 / 1e9;
}

// Every plan needs these, so the driver is asked only once for each GPU.
DeviceLimits device_limits(int gpu) {
  static std::mutex mutex;
  static std::map<int, DeviceLimits> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(gpu)) known.emplace(gpu, query_limits(gpu));
  return known.at(gpu);
}

int enter_current_gpu() {
  int gpu = 0;
  const cudaError_t status = cudaGetDevice(&gpu);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorNoDevice)
    throw CudaError("no usable GPU: " + why_no_gpu(status));
  cuda_check(status, "looking for a GPU");
  static const auto get_context = driver_function<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  if (get_context(&context) != CUDA_SUCCESS || context == nullptr)
    cuda_check(cudaSetDevice(gpu), "opening the GPU");
  return gpu;
}

void rehearse(const Launch& launch) {
  cudaStream_t stream = nullptr;
  cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  const auto drop = [](cudaStream_t captured) {
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(captured, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaStreamDestroy(captured);
  };
  const std::unique_ptr<CUstream_st, decltype(drop)> owner(stream, drop);
  cuda_check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting a capture");
  launch(stream);
}

}  // namespace fp8bench
