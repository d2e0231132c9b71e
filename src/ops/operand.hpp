// An FP8 operand as three tensors: NAME_wide, NAME and NAME_scale.
#pragma once

#include <string>

#include "base/core/case.hpp"
#include "kernels/gemm/mx/fold.hpp"
#include "numerics/judge/grouped_judge.hpp"
#include "numerics/sample/host_operand.hpp"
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
  // A layer's weights differ from its other tensors in their seed, and are small enough to keep values in
  // range.
  std::uint64_t salt = 0;
  float gain = 1;
  std::string scale_suffix = "_scale";
  int rank = 2;  // 3 where it has a batch for each expert, say

  [[nodiscard]] DataSource generated(const Case& spec) const {
    DataSource data = data_source(spec, source == Source::weights ? Input::w : Input::x, problem);
    data.seed += salt;
    data.gain = gain;
    return data;
  }
  [[nodiscard]] std::string wide() const { return name + "_wide"; }
  [[nodiscard]] std::string half() const { return name + "_half"; }
  // Where MXFP8 weights are kept once they are folded.
  [[nodiscard]] Fp8Operand as_folded() const { return {name + "_folded", {folded(problem.fp8)}}; }
  [[nodiscard]] std::string scale() const { return name + scale_suffix; }
  [[nodiscard]] QuantizeBuffers buffers(const Tensors& tensors) const {
    return {tensors.data(wide()), tensors.data(name), tensors.data(scale()), nullptr,
            problem.records_amax ? tensors.data<float>("amax") : nullptr};
  }
  [[nodiscard]] ScaledMatrix scaled(const Tensors& tensors, int64_t batch = 0) const {
    return tensors.scaled(name, scale(), batch);
  }
  // With its wide values, where the tensors have those.
  [[nodiscard]] ExpertOperand batch(const Tensors& tensors, int64_t index) const;
  // All batches as one matrix, where they share their scales.
  [[nodiscard]] ExpertOperand all_batches(const Tensors& tensors) const;
  // Gives its names to rows that were sampled from it.
  void bind(Tensors& tensors, const HostOperand& rows) const;
};

// `count` such matrices, each with scales of its own.
Fp8Operand batched(Fp8Operand one, int64_t count);

// Generates and quantizes a batch or some rows of an operand. Each `part` gets values of its own.
void fill_part(Backend& backend, const Case& spec, Fp8Operand operand, int64_t part,
               const ExpertOperand& views);

// `use` is that of the FP8 values. Unless they are an output, the reference's quantization fills them.
void add_operand(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand, Use use);

// Adds only the FP8 values and scales, for a step to write. A static scale is an input, whose fill is not
// set.
void add_written(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand, Use use);

// cuBLASLt makes an fp16 output only from fp16 operands.
inline WideType half_type(const Case& spec) {
  return spec.dtype == WideType::fp16 ? WideType::fp16 : WideType::bf16;
}

// Adds the operand's wide values in that type, for a product without FP8, unless they are there. An operand
// that has none gets generated ones.
void add_half(Pipeline& pipeline, const Case& spec, const Fp8Operand& operand);

// Adds a folded copy of MXFP8 weights, as an engine would prepare it once.
void add_folded(Pipeline& pipeline, const Fp8Operand& w);

// Adds generated values that go with the weights `w`.
void add_bias(Pipeline& pipeline, const Case& spec, const Fp8Operand& w, const std::string& name,
              const Operand& bias, int rank);

// Adds a wide result: as it is described, or with a row for each of the case's tokens.
void add_output(Pipeline& pipeline, const Case& spec, const Operand& result, const Link& link);
void add_output(Pipeline& pipeline, const Case& spec, int64_t columns);

}  // namespace fp8bench
