#include "numerics/backend/weighted_backend.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/backend/jobs.hpp"

namespace fp8bench {
namespace {

void merge_weighted(Facts& whole, Facts part, double weight) {
  for (const auto sum : {&Facts::error_squares, &Facts::expected_squares, &Facts::error_times_expected,
                         &Facts::spread_squares, &Facts::half_ulp_squares}) {
    part.*sum *= weight;
  }
  whole.merge(part);
}

Facts weighted_survey(const GemmSurvey& survey, const RowSample& of_x, const RowSample& of_w) {
  const Window& window = survey.planes.window;
  Facts whole;
  for (int64_t row = 0; row < window.rows; ++row) {
    for (int64_t column = 0; column < window.columns; ++column) {
      Facts element;
      survey(row, column, element);
      merge_weighted(whole, element, of_x.weight(window.top + row) * of_w.weight(window.left + column));
    }
  }
  return whole;
}

[[gnu::flatten]] Facts weighted_survey(const RoundTripSurvey& survey, const RowSample& sample) {
  Facts whole;
  std::vector<Facts> rows(survey.extent().rows);
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    for (int64_t column = 0; column < survey.extent().columns; ++column) survey(row, column, rows[row]);
    merge_weighted(whole, rows[row], sample.weight(row));
  }
  for (const auto count : {&Facts::non_zero, &Facts::flushed, &Facts::saturated}) {
    double sum = 0;
    for (int64_t row = 0; row < std::ssize(rows); ++row)
      sum += static_cast<double>(rows[row].*count) * sample.weight(row);
    if (sum > 0) whole.*count = std::max<int64_t>(std::llround(sum), 1);
  }
  return whole;
}

}  // namespace

Facts WeightedBackend::run(const Job& job) {
  const auto* gemm = std::get_if<GemmSurvey>(&job.work);
  const auto* round_trip = std::get_if<RoundTripSurvey>(&job.work);
  if (gemm != nullptr && !(of_x_.weights.empty() && of_w_.weights.empty()))
    return weighted_survey(*gemm, of_x_, of_w_);
  if (round_trip != nullptr && !of_w_.weights.empty()) return weighted_survey(*round_trip, of_w_);
  return host_backend().run(job);
}

}  // namespace fp8bench
