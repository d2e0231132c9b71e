// Anything that can be checked and raced. It answers two questions: can you run this problem, and as which
// variant; and give me a closure that only enqueues the work.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "kernels/launch.hpp"

namespace fp8bench {

// A contender's answer for one problem.
template <class Buffers>
struct Entry {
  std::string variant;
  std::string refusal;  // why it cannot run the problem; empty where it can
  // Device memory for the contender's own use: 256-byte aligned, and zeroed once before the first launch.
  std::size_t workspace_bytes = 0;
  // GEMMs: if set, the result must have exactly this arithmetic's bits; if not, any right result passes.
  std::optional<GemmArithmetic> arithmetic;
  // Called once for each copy of the operands, outside any capture. If it or its closure throws, the row is
  // an error and the other contenders go on.
  std::function<Launch(const Buffers& buffers, void* workspace)> bind;
};

using GemmEntry = Entry<GemmBuffers>;
using QuantizeEntry = Entry<QuantizeBuffers>;

// A function is empty where the contender has no kernel of that kind, and then it has no row in such cases.
// In `linear`, our own kernel stands in for the stage that it lacks.
struct Contender {
  std::string kernel;  // its name in reports, such as "plugin:NAME"
  std::function<GemmEntry(const GemmProblem&, const LaunchOptions&)> gemm;
  std::function<QuantizeEntry(const QuantizeProblem&, const LaunchOptions&)> quantize;
  std::function<QuantizeEntry(const QuantizeProblem&, const LaunchOptions&)> dequantize;
};

}  // namespace fp8bench
