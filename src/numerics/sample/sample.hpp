// The part of a case's operands from which its errors are predicted, on the host.
#pragma once

#include <optional>

#include "numerics/sample/host_operand.hpp"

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

struct OperandSample {
  HostOperand x;
  HostOperand w;     // of a product
  OwnedMatrix bias;  // likewise, if it has one
  // The host's. It weighs each row by the others that it stands for.
  std::shared_ptr<Backend> backend;
  std::vector<std::string> parts;  // such as "a sample of 8 x 8 outputs"; empty where nothing is left out
};

// A large case is sampled if it allows that. The problems say how the operands are quantized, and the case
// how large they are.
OperandSample sample_product(const Case& whole, const QuantizeProblem& of_x, const QuantizeProblem& of_w,
                             const RealValues& real = {});
OperandSample sample_tensor(const Case& whole, const QuantizeProblem& problem,
                            const std::optional<Matrix>& real = {});

}  // namespace fp8bench
