// Owners of CUDA's memory, streams, events and graphs. Failures throw CudaError.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/cuda_check.hpp"

namespace fp8bench {

// Releasing fails only after a fault, which has been reported by then.
template <auto kRelease>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    kRelease(handle);
  }
};

template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<kRelease>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

// A blocking stream: work on the default stream, such as cudaMemcpy, waits for it, and the other way round.
Stream make_stream();
Event make_event();
// Waits for `stop`. Both events have been recorded.
double seconds_between(const Event& start, const Event& stop, const char* doing);
// The GPU's time for what `launch` enqueues. `while_busy` runs before the wait.
double timed_seconds(const Launch& launch, cudaStream_t stream, const std::function<void()>& while_busy,
                     const char* doing);
// Records what `launch` enqueues, ready to be replayed with cudaGraphLaunch.
Graph capture_graph(const Launch& launch, cudaStream_t stream);

struct Recorded {
  Graph graph;
  bool was_parted = false;  // some launch would have overlapped the one before it
};

// Records these one after the other. With `apart`, each waits for the one before it to end, even if its first
// kernel was launched dependently. Its own kernels still overlap as they were launched.
Recorded capture_graph(const std::vector<Launch>& launches, bool apart, cudaStream_t stream);

// Throws `error` again, as a CudaError, if it was a fault, after which the GPU is of no
// more use to this process.
void rethrow_if_fault(const std::exception& error);

// Names a stretch of work for Nsight, through NVTX.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name);
  ~ProfilerRange();
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
};

// On the current GPU.
std::size_t free_device_bytes();

class OutOfDeviceMemory : public CudaError {
 public:
  using CudaError::CudaError;
};

// Uninitialized device memory, 256-byte aligned.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  explicit DeviceBuffer(std::size_t bytes);  // throws OutOfDeviceMemory, which leaves the GPU usable

  template <class T = std::uint8_t>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] std::size_t bytes() const { return memory_ ? bytes_ : 0; }

 private:
  Owned<void*, cudaFree> memory_;
  std::size_t bytes_ = 0;
};

template <class T>
void upload(T* device, const std::vector<T>& values) {
  cuda_check(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice),
             "copying to the GPU");
}

template <class T>
std::vector<T> download(const T* device, std::size_t count) {
  std::vector<T> values(count);
  cuda_check(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost),
             "copying from the GPU");
  return values;
}

}  // namespace fp8bench
