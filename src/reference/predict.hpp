// Predicts a case's errors on the host, with no GPU.
#pragma once

#include <optional>

#include "core/case.hpp"
#include "core/verdict.hpp"
#include "reference/matrix.hpp"

namespace fp8bench {

// Real values in host memory, in place of generated ones. Wide values of another type are rounded to the
// case's `dtype`.
struct RealValues {
  std::optional<Matrix> x;                  // K columns; the first M rows are used, or all if there are fewer
  std::optional<Matrix> w;                  // N x K; for quantize and dequantize, the M x K input
  std::optional<ScaledMatrix> quantized_w;  // in a GEMM, an FP8 checkpoint's weights with their own scales
};

// For any op. The verdict has no `match`, and is judged by the limit on `kernel_error` or by the tolerance. A
// large case is sampled, and a note says how; real weights are always quantized whole.
Verdict predict(const Case& spec, int sm, const RealValues& real = {});

}  // namespace fp8bench
