#include "bench/runner/cuda/audit.hpp"

#include <fmt/format.h>

#include <memory>

#include "base/text/text.hpp"
#include "kernels/cuda_check.hpp"

namespace fp8bench {
namespace {

struct Capture {
  unsigned long long id = 0;
  std::size_t nodes = 0;
};

Capture capture_on(cudaStream_t stream) {
  Capture capture;
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  cuda_check(cudaStreamGetCaptureInfo(stream, &status, &capture.id, &graph), "recording a graph");
  if (status != cudaStreamCaptureStatusActive) throw CudaError("one of its CUDA calls broke off the capture");
  cuda_check(cudaGraphGetNodes(graph, nullptr, &capture.nodes), "counting a graph's nodes");
  return capture;
}

// With the nodes that the launch added.
Capture capture_launch(const Launch& launch, cudaStream_t stream) try {
  const Capture before = capture_on(stream);
  launch(stream);
  return {before.id, capture_on(stream).nodes - before.nodes};
} catch (const std::exception& error) {
  throw std::runtime_error(
      fmt::format("it cannot be captured in a CUDA graph, where nothing may wait for the GPU or use the "
                  "default stream: {}",
                  error.what()));
}

}  // namespace

std::vector<Launch> audited(std::vector<Launch> launches) {
  for (Launch& launch : launches) {
    launch = [launch, last = std::make_shared<Capture>()](cudaStream_t stream) {
      const Capture now = capture_launch(launch, stream);
      if (now.nodes == 0) {
        throw LeftOutWork(
            "a captured launch enqueued nothing on its stream: it reuses an earlier result, works on another "
            "stream, or works only when it is not captured");
      }
      if (now.id == last->id && now.nodes < last->nodes) {
        throw LeftOutWork(
            fmt::format("a captured launch enqueued {}, and an earlier one on the same tensors {}",
                        counted(now.nodes, "operation"), last->nodes));
      }
      *last = now;
    };
  }
  return launches;
}

}  // namespace fp8bench
