#include <algorithm>
#include <climits>

#include "kernels/copy.hpp"
#include "kernels/enqueue.cuh"
#include "kernels/mx_scales.cuh"
#include "kernels/wide.cuh"

namespace fp8bench {
namespace {

constexpr int kCopyThreads = 256;

template <class To, class From>
__device__ To converted(From value, Conversion conversion) {
  if constexpr (std::is_same_v<From, To>) {
    return value;
  } else if constexpr (sizeof(From) == 8) {
    return static_cast<To>(min(max(value, From{INT_MIN}), From{INT_MAX}));
  } else if constexpr (sizeof(From) == 2) {
    return unpack_pair(conversion == Conversion::bf16_to_fp32 ? WideType::bf16 : WideType::fp16, value).x;
  } else {
    return scale_of_byte(value);
  }
}

template <class From, class To = From>
__global__ __launch_bounds__(kCopyThreads) void copy_elements(const CopyProblem problem, const void* from,
                                                              void* to) {
  const CopyProblem::Axes& shape = problem.shape;
  for (int64_t index = int64_t{blockIdx.x} * kCopyThreads + threadIdx.x;
       index < shape[0] * shape[1] * shape[2]; index += int64_t{gridDim.x} * kCopyThreads) {
    const int64_t line = index / shape[2], batch = line / shape[1];
    const auto place = [&](const CopyProblem::Axes& strides) {
      return batch * strides[0] + (line - batch * shape[1]) * strides[1] +
             (index - line * shape[2]) * strides[2];
    };
    static_cast<To*>(to)[place(problem.to_strides)] =
        converted<To>(static_cast<const From*>(from)[place(problem.from_strides)], problem.conversion);
  }
}

// Takes neighbours two as one, for as long as their addresses allow.
void widen_elements(CopyProblem& problem, const void* from, const void* to) {
  auto& [shape, from_strides, to_strides, bytes, conversion] = problem;
  if (conversion != Conversion::none || from_strides[2] != 1 || to_strides[2] != 1) return;
  const std::uintptr_t addresses =
      reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to);
  while (bytes < 16 && addresses % (2 * bytes) == 0 &&
         (shape[2] | from_strides[0] | from_strides[1] | to_strides[0] | to_strides[1]) % 2 == 0) {
    bytes *= 2;
    for (int64_t* size : {&shape[2], &from_strides[0], &from_strides[1], &to_strides[0], &to_strides[1]})
      *size /= 2;
  }
}

auto copy_kernel(const CopyProblem& problem) {
  const bool converts = problem.conversion != Conversion::none;
  switch (problem.element_bytes) {
    case 1: return converts ? copy_elements<std::uint8_t, float> : copy_elements<std::uint8_t>;
    case 2: return converts ? copy_elements<std::uint16_t, float> : copy_elements<std::uint16_t>;
    case 4: return copy_elements<std::uint32_t>;
    case 8: return converts ? copy_elements<long long, int> : copy_elements<long long>;
    default: return copy_elements<uint4>;
  }
}

}  // namespace

Launch copy_launch(CopyProblem problem, const void* from, void* to) {
  constexpr int64_t kMostBlocks = 1 << 16;
  widen_elements(problem, from, to);
  const int64_t count = problem.shape[0] * problem.shape[1] * problem.shape[2];
  const Grid grid{
      .blocks =
          dim3(static_cast<unsigned>(std::clamp<int64_t>(ceil_div(count, kCopyThreads), 1, kMostBlocks))),
      .threads = kCopyThreads};
  return [=](cudaStream_t stream) { enqueue(copy_kernel(problem), grid, stream, problem, from, to); };
}

Launch clear_launch(void* memory, std::size_t bytes) {
  return [=](cudaStream_t stream) {
    cuda_check(cudaMemsetAsync(memory, 0, bytes, stream), "clearing the workspace");
  };
}

}  // namespace fp8bench
