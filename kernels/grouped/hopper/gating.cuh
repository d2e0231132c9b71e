// A SwiGLU and its quantizer that run inside a GEMM's kernel.
#pragma once

#include "kernels/fused/scaling.cuh"

namespace fp8bench::hopper::grouped {

struct Gating {
  quantizer::ScaleRule rule{QuantizeProblem{}};
  Fusion fusion;
  bool has_no_options = false;  // that change a result
  int columns = 0;              // of the result
  std::uint8_t* bytes = nullptr;
  int64_t stride = 0;
  float* scales = nullptr;
  int64_t scales_per_group = 0;
  const float* row_weights = nullptr;
  float* weighted_scales = nullptr;

  Gating() = default;
  Gating(const FusedProblem& problem, const FusedBuffers& buffers)
      : rule(problem.result),
        fusion(problem.fusion),
        has_no_options(fusion.rounding == Rounding::none && fusion.activation == Activation::silu &&
                       fusion.swiglu_limit == kNoLimit && fusion.router_weight == RouterWeight::output),
        columns(static_cast<int>(problem.result.fp8.columns)),
        bytes(buffers.result.fp8),
        stride(problem.result.fp8.strides.row),
        scales(static_cast<float*>(buffers.result.scales)),
        scales_per_group(problem.result.fp8.scale_strides.column),
        row_weights(buffers.row_weights),
        weighted_scales(buffers.weighted_scales) {}

  __device__ void store_weighted(int64_t place, float scale, float weight) const {
    if (row_weights != nullptr) weighted_scales[place] = scale * fused::output_weight(fusion, weight);
  }
};

}  // namespace fp8bench::hopper::grouped
