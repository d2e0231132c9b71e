// Where the reference runs. Every view that is passed along with a backend must lie in that backend's memory.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "numerics/model/matrix.hpp"

namespace fp8bench {

struct Facts;
struct Job;

using Memory = std::shared_ptr<void>;

// A GPU needs this much free memory, beyond the operands and results, for a result to be judged.
inline constexpr std::size_t kJudgeReserveBytes = std::size_t{256} << 20;

// Every call first waits for all earlier work on the device, on any stream, and returns when it is done.
class Backend {
 public:
  virtual ~Backend() = default;

  // Zeroed, and aligned for any element.
  virtual Memory allocate(std::size_t bytes) = 0;
  // Either side may be host memory.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  // How much memory a judge may fill with expected results.
  virtual std::size_t cache_bytes() = 0;
  // Runs one of the jobs of jobs.hpp. Only surveys give facts.
  virtual Facts run(const Job& job) = 0;

  // Calls `task` with each index below `count`, such as each expert's. One small job leaves most of a GPU
  // idle, so there several threads take the indices in order, and a task's calls wait only for its own.
  virtual void for_each(int64_t count, const std::function<void(int64_t)>& task) {
    for (int64_t index = 0; index < count; ++index) task(index);
  }
  // A GPU keeps freed memory for the next allocation, until this gives it back.
  virtual void release_memory() {}
};

Backend& host_backend();
// Works on the calling thread's current GPU, and throws CudaError. Without the CUDA Toolkit it throws
// CannotRun.
Backend& cuda_backend();

// A dense matrix that owns its memory.
struct OwnedMatrix {
  Memory memory;
  Matrix view;
};

OwnedMatrix allocate_matrix(Backend& backend, Element type, int64_t rows, int64_t columns);

struct OwnedScaledMatrix {
  std::vector<Memory> memory;
  ScaledMatrix view;
};

// Copies of plain values, from a backend's memory and in it.
template <class T>
std::vector<T> fetch(Backend& backend, const void* from, int64_t count) {
  std::vector<T> values(count);
  backend.copy(values.data(), from, values.size() * sizeof(T));
  return values;
}

template <class T>
std::shared_ptr<const T> put(Backend& backend, const std::vector<T>& values) {
  const Memory memory = backend.allocate(values.size() * sizeof(T));
  backend.copy(memory.get(), values.data(), values.size() * sizeof(T));
  return std::static_pointer_cast<const T>(memory);
}

}  // namespace fp8bench
