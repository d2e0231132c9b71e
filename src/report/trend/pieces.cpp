#include "report/trend/pieces.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "report/gate/speed_evidence.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {
namespace {

constexpr double kLeastNoise = 0.002;
constexpr double kStrayDeviations = 3;
constexpr double kShortestSlope = 4;  // fewer points would let a slope pass for a step

// From the differences between neighbours, which neither a step nor a drift widens. A short series shows
// little of its noise, so its floor is higher.
double noise_of(const std::vector<double>& values) {
  constexpr double kDeviationPerMedian = 1.4826;  // of a normal distribution
  std::vector<double> differences;
  for (std::size_t at = 1; at < values.size(); ++at) differences.push_back(values[at] - values[at - 1]);
  const double usual = median(differences);
  for (double& difference : differences) difference = std::abs(difference - usual);
  return std::max({kDeviationPerMedian * median(differences) / std::sqrt(2), kLeastNoise,
                   kAssumedNoise / std::sqrt(values.size())});
}

void drop_strays(std::vector<double>& values, double noise) {
  for (std::size_t at = 1; at + 1 < values.size(); ++at) {
    const auto [low, high] = std::minmax(values[at - 1], values[at + 1]);
    const double nearest = std::clamp(values[at], low, high);
    if (std::abs(values[at] - nearest) > kStrayDeviations * noise) values[at] = nearest;
  }
}

// The least squares of any run of points, from running sums.
class LineFitter {
 public:
  struct Fitted {
    Piece piece;
    double cost = 0;
  };

  // `price` is what each parameter of a piece costs, in squared error.
  LineFitter(const std::vector<double>& values, double price) : price_(price), sums_(1) {
    for (const double value : values) {
      const auto point = static_cast<double>(sums_.size() - 1);
      const Sums before = sums_.back();
      sums_.push_back({before.y + value, before.xy + point * value, before.yy + value * value});
    }
  }

  // A piece pays for its place and its level, and slopes only where that is worth a third price.
  [[nodiscard]] Fitted fit(std::size_t first, std::size_t last) const {
    const Sums& from = sums_[first];
    const Sums& to = sums_[last + 1];
    const auto count = static_cast<double>(last - first + 1);
    const double sum = to.y - from.y;
    const double mean = sum / count;
    const double cost = to.yy - from.yy - mean * sum + 2 * price_;
    if (count < kShortestSlope) return {{first, last, mean}, cost};
    const double covariance = to.xy - from.xy - static_cast<double>(first + last) / 2 * sum;
    const double slope = 12 * covariance / (count * (count * count - 1));
    const double gain = slope * covariance - price_;
    if (gain <= 0) return {{first, last, mean}, cost};
    return {{first, last, mean - slope * (count - 1) / 2, slope}, cost - gain};
  }

 private:
  struct Sums {
    double y = 0;
    double xy = 0;
    double yy = 0;
  };

  double price_;
  std::vector<Sums> sums_;
};

}  // namespace

// Dynamic programming over the start of the last piece finds the cheapest of all splits.
PieceFit fit_pieces(std::vector<double> values) {
  PieceFit fit{noise_of(values)};
  drop_strays(values, fit.noise);
  const LineFitter fitter(values, (2 * std::log(values.size()) + 4) * fit.noise * fit.noise);
  std::vector<double> costs(values.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<std::size_t> starts(values.size());
  costs[0] = 0;
  for (std::size_t last = 0; last < values.size(); ++last) {
    for (std::size_t first = 0; first <= last; ++first) {
      const double cost = costs[first] + fitter.fit(first, last).cost;
      if (cost >= costs[last + 1]) continue;
      costs[last + 1] = cost;
      starts[last] = first;
    }
  }
  for (std::size_t end = values.size(); end > 0; end = starts[end - 1])
    fit.pieces.push_back(fitter.fit(starts[end - 1], end - 1).piece);
  std::reverse(fit.pieces.begin(), fit.pieces.end());
  return fit;
}

}  // namespace fp8bench
