// Brings a caller's tensors into the layouts that the kernels take, and results back.
#pragma once

#include <array>

#include "kernels/launch.hpp"

namespace fp8bench {

// Each keeps every value, except that integers saturate.
enum class Conversion : std::uint8_t { none, bf16_to_fp32, fp16_to_fp32, e8m0_to_fp32, int64_to_int32 };

struct CopyProblem {
  using Axes = std::array<int64_t, 3>;

  Axes shape{1, 1, 1};
  Axes from_strides{};  // in elements
  Axes to_strides{};
  int element_bytes = 1;  // of the source
  Conversion conversion = Conversion::none;
};

// Neither overlaps the previous work in the stream.
Launch copy_launch(CopyProblem problem, const void* from, void* to);
Launch clear_launch(void* memory, std::size_t bytes);

}  // namespace fp8bench
