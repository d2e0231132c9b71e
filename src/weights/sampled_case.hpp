// A case and its real values as a prediction takes them: cut down to samples where they are large.
#pragma once

#include "core/verdict.hpp"
#include "weights/case_data.hpp"

namespace fp8bench {

class SampledCase {
 public:
  // As CaseData.
  SampledCase(const Case& spec, bool as_layer)
      : data_(spec, as_layer), spec_(data_.with_input_scale()), notes_(data_.notes()) {}

  // Each is sampled as it will be quantized. `rows` is the case's size that counts the weights' rows.
  std::optional<Matrix> activations(Granularity granularity);
  std::optional<Matrix> weights(Granularity granularity, int64_t Case::*rows);
  [[nodiscard]] std::optional<ScaledMatrix> stored_weights() const { return data_.stored_weights(); }

  // With the sizes of the samples that have been taken.
  [[nodiscard]] const Case& spec() const { return spec_; }
  [[nodiscard]] Verdict with_notes(Verdict verdict) const;

 private:
  Matrix sampled(const Matrix& whole, Granularity granularity, std::string_view what, int64_t& rows);

  CaseData data_;
  Case spec_;
  std::vector<std::string> notes_;
  std::vector<Memory> samples_;
};

}  // namespace fp8bench
