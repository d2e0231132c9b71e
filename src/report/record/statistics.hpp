// Summaries of timing samples that one outlier cannot move.
#pragma once

#include <span>
#include <vector>

namespace fp8bench {

// A median and its 95% interval.
struct MedianEstimate {
  double median = 0;
  double low = 0;
  double high = 0;
};

// Each function gives zeros for no values.
double median(std::vector<double> values);

// The interval lies between two order statistics, so it assumes nothing of the distribution. Up to eight
// values it is their whole range, which under six values covers less than 95%.
MedianEstimate estimate_median(std::vector<double> values);

// The median of numerators[i] / denominators[i], over the pairs that both hold.
MedianEstimate paired_ratio(std::span<const double> numerators, std::span<const double> denominators);

// Of positive values.
double geometric_mean(std::span<const double> values);

}  // namespace fp8bench
