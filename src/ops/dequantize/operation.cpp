// dequantize: FP8 values and their scales to a wide tensor.
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

class DequantizeStep : public Step {
 public:
  DequantizeStep(Pipeline& pipeline, const Case& spec)
      : spec_(spec), x_{"x", tensor_problem(spec), Source::tensor} {
    add_operand(pipeline, spec, x_, Use::input);
    add_output(pipeline, spec, spec.k);
  }

  [[nodiscard]] StepFacts facts() const override {
    StepFacts facts{"dequantizer", "dequantizing " + x_.name, {x_.name, x_.scale()}, {"out"}};
    facts.op = "dequantize";
    facts.aliases = {{"input", x_.wide()}, {"quantized", x_.name}, {"scale", x_.scale()}};
    return facts;
  }

  [[nodiscard]] std::vector<StepOffer> own_offers(const LaunchOptions& options) const override {
    return converter_offers(dequantize_offers(x_.problem, options.device), dequantize_launch, x_, "out",
                            options);
  }

  [[nodiscard]] Judge judge(Backend& backend, const Tensors& tensors) const override {
    return [&backend, x = x_.batch(tensors, 0), out = tensors["out"]](const Claim& claim) {
      return judge_dequantize(backend, x.quantized, out, x.wide, claim);
    };
  }

  [[nodiscard]] Claim claim(Claim known) const override {
    return claim_of_quantized(std::move(known), spec_, x_, /*is_result=*/true);
  }

  [[nodiscard]] Sample sample(const TensorCore& /*core*/) const override {
    const auto small = std::make_shared<DequantizeStep>(*this);
    Sample sample = sample_of_quantized(spec_, small->x_);
    sample.step = small;
    const ScaledMatrix x = x_.scaled(sample.tensors);
    const OwnedMatrix out =
        allocate_matrix(host_backend(), element_of(spec_.dtype), x.values.rows, x.values.columns);
    dequantize(host_backend(), x, out.view);
    sample.tensors.bind("out", out);
    return sample;
  }

 private:
  Case spec_;
  Fp8Operand x_;
};

class Dequantize : public TensorOperation {
 public:
  Dequantize()
      : TensorOperation({.name = "dequantize",
                         .parameters = {"quantized", "scale", "out"},
                         .keys = kTensorKeys,
                         .dump_tensors = "quantized, scale and out"}) {}

  void fit(const Descriptions& given, Draft& draft) const override {
    fit_tensor(given, draft, "out", "quantized");
  }

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    Pipeline pipeline;
    pipeline.steps = {std::make_shared<DequantizeStep>(pipeline, spec)};
    return pipeline;
  }

  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    if (!dump.has("out") || (!dump.has("quantized") && !dump.has("input"))) return {};
    return read_tensor(dump, claim, name);
  }
};

}  // namespace

const Operation& dequantize_operation() {
  static const Dequantize kOperation;
  return kOperation;
}

}  // namespace fp8bench
