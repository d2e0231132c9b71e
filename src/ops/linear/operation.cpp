// linear: quantize x, then multiply.
#include "ops/gemm/gemm.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

class Linear : public Operation {
 public:
  [[nodiscard]] std::string name() const override { return "linear"; }
  [[nodiscard]] std::vector<std::string> parameters() const override {
    return {"input", "x", "w", "x_scale", "w_scale", "bias", "out"};
  }
  [[nodiscard]] const std::vector<std::string_view>& keys() const override { return product_keys(); }
  [[nodiscard]] std::string settle(Draft& draft) const override { return settle_product(draft, false); }
  [[nodiscard]] std::vector<int64_t> sizes(const Case& spec) const override {
    return {spec.m, spec.n, spec.k};
  }

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Fp8Operand x{"x", x_problem(spec)};
    Fp8Operand w{"w", w_problem(spec), Source::weights};
    w.problem.static_scale = false;  // a static scale is the input's alone
    Pipeline pipeline;
    pipeline.steps = {std::make_shared<QuantizeStep>(pipeline, spec, x, Use::intermediate),
                      std::make_shared<GemmStep>(pipeline, spec, x, w)};
    return pipeline;
  }

  [[nodiscard]] std::vector<KernelFamily> kernels() const override { return {}; }
  [[nodiscard]] std::string dump_tensors() const override { return {}; }
  [[nodiscard]] std::vector<Reading> read(DumpReader& /*dump*/, const Claims& /*claims*/) const override {
    return {};
  }
};

}  // namespace

const Operation& linear_operation() {
  static const Linear kOperation;
  return kOperation;
}

}  // namespace fp8bench
