#include "bench/device/cuda/resources.hpp"

#include <nvtx3/nvToolsExt.h>

#include "base/text/text.hpp"

namespace fp8bench {

Stream make_stream() {
  cudaStream_t stream = nullptr;
  cuda_check(cudaStreamCreate(&stream), "creating a stream");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  cuda_check(cudaEventCreate(&event), "creating an event");
  return Event(event);
}

Graph capture_graph(const Launch& launch, cudaStream_t stream) {
  using Recording = Owned<cudaGraph_t, cudaGraphDestroy>;
  cudaGraph_t recorded = nullptr;
  cuda_check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting to record a graph");
  try {
    launch(stream);
  } catch (...) {
    // The stream must leave capture mode, or nobody else could use it.
    cudaStreamEndCapture(stream, &recorded);
    const Recording abandoned(recorded);
    cudaGetLastError();
    throw;
  }
  cuda_check(cudaStreamEndCapture(stream, &recorded), "recording a graph");
  const Recording recording(recorded);
  cudaGraphExec_t instance = nullptr;
  cuda_check(cudaGraphInstantiate(&instance, recording.get()), "instantiating a graph");
  Graph graph(instance);
  cuda_check(cudaGraphUpload(graph.get(), stream), "uploading a graph");
  return graph;
}

void rethrow_if_fault(const std::exception& error) {
  // Any other error is cleared by being read.
  cudaGetLastError();
  if (cudaDeviceSynchronize() != cudaSuccess) throw CudaError(error.what());
}

ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }

ProfilerRange::~ProfilerRange() { nvtxRangePop(); }

DeviceBuffer::DeviceBuffer(std::size_t bytes) : bytes_(bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfDeviceMemory("the GPU has no room for " + format_bytes(static_cast<double>(bytes)));
  }
  cuda_check(status, "allocating GPU memory");
  memory_.reset(memory);
}

}  // namespace fp8bench
