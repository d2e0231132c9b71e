// quantize: one tensor to FP8 and scales.
#include "kernels/cast/catalog.hpp"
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
             .parameters = {"input", "quantized", "scale", "quantized_t", "scale_t", "amax"},
             .keys = {"group_size", "sample", "transpose", "record_amax"},
             .claims = {"recipe", "scale", "scale_format", "input_tolerance"},
             .dump_tensors =
                 "input, quantized, scale, and optionally scale_ub, amax, quantized_t and scale_t"}) {}

  void fit(const Descriptions& given, Draft& draft) const override {
    fit_tensor(given, draft, "input", "input");
    if (given.has("quantized_t")) draft.spec.transpose = Transpose::both;
    draft.spec.record_amax = given.has("amax");
  }

  [[nodiscard]] Pipeline pipeline(const Case& spec) const override {
    const Fp8Operand x{"x", tensor_problem(spec), Source::tensor};
    Pipeline pipeline;
    pipeline.steps = {spec.transpose == Transpose::none
                          ? std::make_shared<QuantizeStep>(pipeline, spec, x, Use::output)
                          : std::make_shared<CastStep>(pipeline, spec, x)};
    return pipeline;
  }

  [[nodiscard]] std::string settle(Draft& draft) const override {
    std::string conflict = TensorOperation::settle(draft);
    const Case& spec = draft.spec;
    if (spec.record_amax && spec.scale_source == ScaleSource::dynamic)
      return "record_amax needs a static or numeric scale";
    if (spec.transpose != Transpose::none && spec.granularity == Granularity::column)
      return "transpose takes no granularity column; with row, the transposed copy has a scale for each of "
             "the input's columns";
    return conflict;
  }

  [[nodiscard]] std::vector<KernelFamily> kernels() const override {
    std::vector<KernelFamily> families = TensorOperation::kernels();
    families.front().variants.push_back(cast_offers({}, {}).front().variant.name);
    return families;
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
