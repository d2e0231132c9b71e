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
  std::optional<Matrix> w;                  // N x K
  std::optional<ScaledMatrix> quantized_w;  // an FP8 checkpoint's weights with their own scales

  // The rows of x that the case uses, and w in whichever form it is given.
  [[nodiscard]] std::optional<ScaledMatrix> x_for(const Case& spec) const;
  [[nodiscard]] std::optional<ScaledMatrix> any_w() const;
};

// The verdicts have no `match`, and are judged by the limit on `kernel_error` or by the tolerance. A large
// case is sampled if it allows that, and a note says how. The problems say how the operands are quantized,
// and the case how large they are.
Verdict predict_gemm(const Case& whole, const QuantizeProblem& of_x, const QuantizeProblem& of_w, int sm,
                     const RealValues& real = {});
// `is_result` is as for quantize_claim().
Verdict predict_round_trip(const Case& whole, const QuantizeProblem& problem, bool is_result,
                           const std::optional<Matrix>& real = {});

}  // namespace fp8bench
