#include "check/predict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/case_data.hpp"
#include "check/sample.hpp"
#include "config/describe.hpp"
#include "reference/predict.hpp"

namespace fp8bench {
namespace {

// The case and its real values as the reference gets them: cut down to samples where they are large.
class Prediction {
 public:
  explicit Prediction(const Case& spec) : data_(spec), spec_(spec), notes_(data_.notes()) {
    if (const std::optional<float> scale = data_.input_scale()) {
      spec_.scale_source = ScaleSource::given;
      spec_.scale = *scale;
    }
    if (std::optional<Matrix> x = data_.activations()) {
      x->rows = std::min(x->rows, spec.m);
      real_.x = sampled(*x, x_problem(spec).granularity, "activations", spec_.m);
    }
    real_.quantized_w = data_.stored_weights();
    if (const std::optional<Matrix> w = real_.quantized_w ? std::nullopt : data_.wide_weights()) {
      real_.w = spec.multiplies() ? sampled(*w, spec.weight_granularity, "weights", spec_.n)
                                  : sampled(*w, spec.granularity, "weights", spec_.m);
    }
  }

  [[nodiscard]] Verdict verdict() const {
    constexpr int kDefaultSm = 90;
    Verdict verdict = predict(spec_, spec_.target_sm.empty() ? kDefaultSm : spec_.target_sm.front(), real_);
    verdict.notes.insert(verdict.notes.end(), notes_.begin(), notes_.end());
    return verdict;
  }

 private:
  // `rows` is the case's size that counts the matrix's rows.
  Matrix sampled(const Matrix& whole, Granularity granularity, std::string_view what, int64_t& rows) {
    constexpr int64_t kMostElements = int64_t{1} << 22;
    const std::optional<OwnedMatrix> sample = sample_for_quantizing(whole, granularity, kMostElements);
    if (!sample) return whole;
    samples_.push_back(sample->memory);
    rows = sample->view.rows;
    spec_.k = sample->view.columns;
    notes_.push_back(fmt::format("predicted from a sample of {} x {} of the {}", rows, spec_.k, what));
    return sample->view;
  }

  CaseData data_;
  Case spec_;
  std::vector<std::string> notes_;
  std::vector<Memory> samples_;
  RealValues real_;
};

}  // namespace

Row predict_row(const Case& spec) {
  return {.id = spec.id,
          .fields = describe(spec),
          .kernel = "model",
          .verdict = Prediction(spec).verdict(),
          .role = Row::Role::model};
}

}  // namespace fp8bench
