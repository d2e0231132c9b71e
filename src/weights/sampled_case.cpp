#include "weights/sampled_case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weights/sample.hpp"

namespace fp8bench {

std::optional<Matrix> SampledCase::activations(Granularity granularity) {
  std::optional<Matrix> x = data_.activations();
  if (!x) return x;
  x->rows = std::min(x->rows, spec_.m);
  return sampled(*x, granularity, "activations", spec_.m);
}

std::optional<Matrix> SampledCase::weights(Granularity granularity, int64_t Case::*rows) {
  const std::optional<Matrix> w = data_.wide_weights();
  return w ? sampled(*w, granularity, "weights", spec_.*rows) : w;
}

Verdict SampledCase::with_notes(Verdict verdict) const {
  verdict.notes.insert(verdict.notes.end(), notes_.begin(), notes_.end());
  return verdict;
}

Matrix SampledCase::sampled(const Matrix& whole, Granularity granularity, std::string_view what,
                            int64_t& rows) {
  constexpr int64_t kMostElements = int64_t{1} << 22;
  const std::optional<OwnedMatrix> sample = sample_for_quantizing(whole, granularity, kMostElements);
  if (!sample) return whole;
  samples_.push_back(sample->memory);
  rows = sample->view.rows;
  spec_.k = sample->view.columns;
  notes_.push_back(fmt::format("predicted from a sample of {} x {} of the {}", rows, spec_.k, what));
  return sample->view;
}

}  // namespace fp8bench
