// quantize: one tensor to FP8 and scales.
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

class Quantize : public TensorOperation {
 public:
  Quantize()
      : TensorOperation({.name = "quantize",
                         .parameters = {"input", "quantized", "scale"},
                         .keys = kTensorKeys,
                         .claims = kQuantizerClaims,
                         .dump_tensors = "input, quantized and scale"}) {}

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Fp8Operand x{"x", tensor_problem(spec), Source::tensor};
    Pipeline pipeline;
    pipeline.steps = {std::make_shared<QuantizeStep>(pipeline, spec, x, Use::output)};
    return pipeline;
  }

  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    if (dump.has("out") || (!dump.has("quantized") && !dump.has("input"))) return {};
    return read_tensor(dump, claim, name);
  }
};

}  // namespace

const Operation& quantize_operation() {
  static const Quantize kOperation;
  return kOperation;
}

}  // namespace fp8bench
