// Training multiplies a tensor along either of its sides, so it also needs the FP8 form of its transpose.
#pragma once

#include "kernels/launch.hpp"

namespace fp8bench {

struct CastProblem {
  QuantizeProblem plain;  // the input, its recipe, and the copy that lies as it does
  Operand turned;         // the copy of its transpose, with the same format and scaling
  bool writes_plain = true;

  [[nodiscard]] constexpr QuantizeProblem of_turned() const {
    QuantizeProblem problem = plain;
    problem.fp8 = turned;
    problem.wide_stride = turned.columns;
    return problem;
  }
};

struct CastBuffers {
  QuantizeBuffers plain;
  std::uint8_t* turned = nullptr;
  void* turned_scales = nullptr;  // a tensor's scale may be the same memory for both
};

std::vector<Offer<QuantizeVariant>> cast_offers(const CastProblem& problem, const DeviceLimits& device);
Launch cast_launch(const CastProblem& problem, const CastBuffers& buffers, const LaunchOptions& options);

}  // namespace fp8bench
