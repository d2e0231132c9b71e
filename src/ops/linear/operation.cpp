// linear: quantize x, then multiply.
#include "ops/gemm/gemm.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

class Linear : public Operation {
 public:
  Linear()
      : Operation({.name = "linear",
                   .parameters = {"input", "x", "w", "x_scale", "w_scale", "bias", "out"},
                   .keys = product_keys(),
                   .claims = kProductClaims,
                   .dump_tensors = "those of gemm, and the input that x was quantized from"}) {}

  [[nodiscard]] std::string settle(Draft& draft) const override { return settle_product(draft, false); }

  void fit(const Descriptions& given, Draft& draft) const override { fit_product(given, draft, "input"); }

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Fp8Operand x{"x", x_problem(spec)};
    Fp8Operand w{"w", w_problem(spec), Source::weights};
    w.problem.static_scale = false;  // a static scale is the input's alone
    Pipeline pipeline;
    pipeline.steps = {std::make_shared<QuantizeStep>(pipeline, spec, x, Use::intermediate),
                      std::make_shared<GemmStep>(pipeline, spec, x, w)};
    return pipeline;
  }

  [[nodiscard]] bool recognizes(const DumpReader& dump) const override {
    return dump.has("input") && dump.has("x") && dump.rank("w") == 2;
  }

  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    if (!recognizes(dump)) return {};
    const Tensor& x = dump.fp8("x");
    const Matrix input = dump.wide("input", x.rows(), x.columns(), x.describe());
    std::vector<Reading> readings = read_product(dump, claim);
    for (Reading& reading : readings) {
      reading.spec.op = name;
      reading.tensors.bind("input", input);
      if (!reading.steps.empty() && input.size() > 0) reading.steps = pipeline(reading.spec).steps;
    }
    return readings;
  }
};

}  // namespace

const Operation& linear_operation() {
  static const Linear kOperation;
  return kOperation;
}

}  // namespace fp8bench
