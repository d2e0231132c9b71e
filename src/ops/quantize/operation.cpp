// quantize: one tensor to FP8 and scales.
#include "numerics/backend/jobs.hpp"
#include "ops/quantize/quantize.hpp"

namespace fp8bench {
namespace {

// Whether the first row has negative inputs, and no negative result.
bool has_lost_its_signs(Backend& home, const Tensors& tensors) {
  const auto has_negative = [&](const char* name) {
    const Matrix matrix = tensors[name];
    if (matrix.size() == 0) return false;
    const OwnedMatrix row = pick(home, matrix, Lattice::only(0), Lattice::over(matrix.columns));
    for (int64_t column = 0; column < matrix.columns; ++column) {
      if (row.view.at(0, column) < 0) return true;
    }
    return false;
  };
  return has_negative("input") && !has_negative("quantized");
}

class Quantize : public TensorOperation {
 public:
  Quantize()
      : TensorOperation(
            {.name = "quantize",
             .parameters = {"input", "quantized", "scale"},
             .keys = kTensorKeys,
             .claims = {"recipe", "scale", "scale_format", "input_tolerance"},
             .dump_tensors =
                 "input, quantized, scale, and optionally scale_ub, amax, quantized_t and scale_t"}) {}

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Fp8Operand x{"x", tensor_problem(spec), Source::tensor};
    Pipeline pipeline;
    pipeline.steps = {std::make_shared<QuantizeStep>(pipeline, spec, x, Use::output)};
    return pipeline;
  }

  [[nodiscard]] std::vector<Reading> read(DumpReader& dump, const Claim& claim) const override {
    if (!claim.op && claim.activation == Activation::relu2) return {};
    if (dump.has("out") || (!dump.has("quantized") && !dump.has("input"))) return {};
    std::vector<Reading> readings = read_tensor(dump, claim, name);
    // An activation without a gate has the same tensors.
    const Reading& first = readings.front();
    const bool may_be_fused = pairs_freely(first.spec.granularity) ||
                              first.spec.granularity == Granularity::group ||
                              first.spec.granularity == Granularity::mx;
    if (claim.op || claim.input_tolerance || !may_be_fused || !has_lost_its_signs(dump.home(), first.tensors))
      return readings;
    Claim fused = claim;
    fused.op = "swiglu_quantize";
    std::ranges::move(operation_named(*fused.op).read(dump, fused), std::back_inserter(readings));
    return readings;
  }
};

}  // namespace

const Operation& quantize_operation() {
  static const Quantize kOperation;
  return kOperation;
}

}  // namespace fp8bench
