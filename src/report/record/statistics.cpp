#include "report/record/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <utility>

namespace fp8bench {
namespace {

// How many values the interval leaves out at each end. The number of values under the true median is
// binomial, so this is the largest k with P(at most k) <= 2.5%.
std::size_t values_outside(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_probability = -n * std::numbers::ln2;  // 2^-n itself underflows
  double tail = std::exp(log_probability);
  for (std::size_t k = 0;; ++k) {
    log_probability += std::log((n - static_cast<double>(k)) / static_cast<double>(k + 1));
    tail += std::exp(log_probability);
    if (tail > 0.025) return k;
  }
}

}  // namespace

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle : (*std::max_element(values.begin(), middle) + *middle) / 2;
}

MedianEstimate estimate_median(std::vector<double> values) {
  if (values.empty()) return {};
  std::sort(values.begin(), values.end());
  const std::size_t count = values.size();
  const std::size_t outside = values_outside(count);
  return {(values[(count - 1) / 2] + values[count / 2]) / 2, values[outside], values[count - 1 - outside]};
}

MedianEstimate paired_ratio(std::span<const double> numerators, std::span<const double> denominators) {
  std::vector<double> ratios;
  for (std::size_t index = 0; index < std::min(numerators.size(), denominators.size()); ++index) {
    if (denominators[index] > 0) ratios.push_back(numerators[index] / denominators[index]);
  }
  return estimate_median(std::move(ratios));
}

double geometric_mean(std::span<const double> values) {
  if (values.empty()) return 0;
  double log_sum = 0;
  for (const double value : values) log_sum += std::log(value);
  return std::exp(log_sum / static_cast<double>(values.size()));
}

}  // namespace fp8bench
