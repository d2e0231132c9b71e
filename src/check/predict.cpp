#include "check/predict.hpp"

#include "check/case_data.hpp"
#include "config/describe.hpp"
#include "reference/predict.hpp"

namespace fp8bench {

Row predict_row(const Case& spec) {
  constexpr int kDefaultSm = 90;
  CaseData data(spec);
  const std::optional<ScaledMatrix> stored = data.stored_weights();
  Case modelled = spec;
  if (const std::optional<float> scale = data.input_scale()) {
    modelled.scale_source = ScaleSource::given;
    modelled.scale = *scale;
  }
  Verdict verdict = predict(
      modelled, spec.target_sm.empty() ? kDefaultSm : spec.target_sm.front(),
      {.x = data.activations(), .w = stored ? std::nullopt : data.wide_weights(), .quantized_w = stored});
  verdict.notes.insert(verdict.notes.end(), data.notes().begin(), data.notes().end());
  return {.id = spec.id, .fields = describe(spec), .kernel = "model", .verdict = std::move(verdict)};
}

}  // namespace fp8bench
