#include "bench/device/cuda/resources.hpp"

#include <nvtx3/nvToolsExt.h>

#include <set>

#include "base/os/files.hpp"
#include "base/text/text.hpp"
#include "bench/device/device.hpp"

namespace fp8bench {
namespace {

using Nodes = std::set<cudaGraphNode_t>;

void add_last_nodes(cudaStream_t recording, Nodes& nodes) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* last = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  cuda_check(cudaStreamGetCaptureInfo(recording, &status, nullptr, nullptr, &last, &edges, &count),
             "looking at a graph");
  nodes.insert(last, last + count);
}

// Whatever follows one of these nodes then waits for it to end. Returns whether that is a change.
bool make_edges_plain(cudaGraph_t graph, const Nodes& nodes) {
  bool changed = false;
  for (cudaGraphNode_t from : nodes) {
    std::size_t count = 0;
    cuda_check(cudaGraphNodeGetDependentNodes(from, nullptr, nullptr, &count), "looking at a graph");
    if (count == 0) continue;
    std::vector<cudaGraphNode_t> to(count);
    std::vector<cudaGraphEdgeData> edges(count);
    cuda_check(cudaGraphNodeGetDependentNodes(from, to.data(), edges.data(), &count), "looking at a graph");
    for (std::size_t index = 0; index < count; ++index) {
      if (edges[index].type == cudaGraphDependencyTypeDefault) continue;
      cuda_check(cudaGraphRemoveDependencies(graph, &from, &to[index], &edges[index], 1), "changing a graph");
      cuda_check(cudaGraphAddDependencies(graph, &from, &to[index], nullptr, 1), "changing a graph");
      changed = true;
    }
  }
  return changed;
}

}  // namespace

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

double seconds_between(const Event& start, const Event& stop, const char* doing) {
  cuda_check(cudaEventSynchronize(stop.get()), doing);
  float milliseconds = 0;
  cuda_check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), doing);
  return milliseconds / 1e3;
}

double timed_seconds(const Launch& launch, cudaStream_t stream, const std::function<void()>& while_busy,
                     const char* doing) {
  const Event start = make_event(), stop = make_event();
  cuda_check(cudaEventRecord(start.get(), stream), doing);
  launch(stream);
  cuda_check(cudaEventRecord(stop.get(), stream), doing);
  while_busy();
  return seconds_between(start, stop, doing);
}

Graph capture_graph(const Launch& launch, cudaStream_t stream) {
  return capture_graph({launch}, false, stream).graph;
}

Recorded capture_graph(const std::vector<Launch>& launches, bool apart, cudaStream_t stream) {
  Nodes ends;
  using Recording = Owned<cudaGraph_t, cudaGraphDestroy>;
  cudaGraph_t recorded = nullptr;
  cuda_check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting to record a graph");
  try {
    for (const Launch& launch : launches) {
      launch(stream);
      if (apart) add_last_nodes(stream, ends);
    }
  } catch (...) {
    // The stream must leave capture mode, or nobody else could use it.
    cudaStreamEndCapture(stream, &recorded);
    const Recording abandoned(recorded);
    cudaGetLastError();
    throw;
  }
  cuda_check(cudaStreamEndCapture(stream, &recorded), "recording a graph");
  const Recording recording(recorded);
  const bool was_parted = make_edges_plain(recorded, ends);
  cudaGraphExec_t instance = nullptr;
  cuda_check(cudaGraphInstantiate(&instance, recording.get()), "instantiating a graph");
  Graph graph(instance);
  cuda_check(cudaGraphUpload(graph.get(), stream), "uploading a graph");
  return {std::move(graph), was_parted};
}

void rethrow_if_fault(const std::exception& error) {
  // Any other error is cleared by being read.
  cudaGetLastError();
  if (cudaDeviceSynchronize() != cudaSuccess) throw CudaError(error.what());
}

ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }

ProfilerRange::~ProfilerRange() { nvtxRangePop(); }

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  int device = 0;
  int is_integrated = 0;
  cuda_check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  cuda_check(cudaGetDevice(&device), "asking for the current GPU");
  cuda_check(cudaDeviceGetAttribute(&is_integrated, cudaDevAttrIntegrated, device),
             "reading a GPU's properties");
  return is_integrated == 0 ? free
                            : free_shared_bytes(free, read_file("/proc/meminfo", std::size_t{1} << 20));
}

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
