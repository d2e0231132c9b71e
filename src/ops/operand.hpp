// An FP8 operand as three tensors: NAME_wide, NAME and NAME_scale.
#pragma once

#include <string>

#include "core/case.hpp"
#include "ops/step.hpp"

namespace fp8bench {

// What real values it takes, where the case has any.
enum class Source : std::uint8_t {
  activations,  // a layer's x
  weights,      // a layer's w, which keeps a checkpoint's FP8 where it can
  tensor,       // a quantizer's input, which is the case's weights
};

struct Fp8Operand {
  std::string name;
  QuantizeProblem problem;
  Source source = Source::activations;

  [[nodiscard]] std::string wide() const { return name + "_wide"; }
  [[nodiscard]] std::string half() const { return name + "_half"; }
  [[nodiscard]] std::string scale() const { return name + "_scale"; }
  [[nodiscard]] QuantizeBuffers buffers(const Tensors& tensors) const {
    return {tensors.data(wide()), tensors.data(name), tensors.data(scale())};
  }
  [[nodiscard]] ScaledMatrix scaled(const Tensors& tensors) const {
    return {tensors[name], tensors[scale()], problem.granularity, problem.group_size};
  }
};

// `use` is that of the FP8 values. Unless they are an output, the reference's quantization fills them.
void add_operand(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand, Use use);

// cuBLASLt makes an fp16 output only from fp16 operands.
inline WideType half_type(const Case& spec) {
  return spec.dtype == WideType::fp16 ? WideType::fp16 : WideType::bf16;
}

// Adds the operand's wide values in that type, for a product without FP8, unless they are there.
void add_half(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand);

// Adds the wide result "out".
void add_output(Pipeline& pipeline, const Case& spec, int64_t columns);

}  // namespace fp8bench
