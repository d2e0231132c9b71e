#include "report/render/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fp8bench::doc {
namespace {

constexpr double kLargest = 1e100;
constexpr double kMostSteps = 6;

// The least of 1, 2 or 5 times a power of ten that is no less than `step`.
double round_step(double step) {
  const double power = std::pow(10, std::floor(std::log10(step)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= step) return factor * power;
  }
  return 10 * power;
}

std::string label_of(double value) {
  if (value == 0) return "0";
  const double size = std::abs(value);
  if (size > 5e-4 && size < 5e5) return fmt::format("{:g}", value);
  const double exponent = std::floor(std::log10(size) + 1e-9);
  return fmt::format("{:g}e{:g}", value / std::pow(10, exponent), exponent);
}

}  // namespace

Scale::Scale(const std::vector<double>& values, bool logarithmic, double start_pixel, double end_pixel)
    : logarithmic_(logarithmic),
      start_pixel_(start_pixel),
      end_pixel_(end_pixel),
      least_(kLargest),
      most_(-kLargest) {
  for (const double value : values) {
    if (!holds(value)) continue;
    least_ = std::min(least_, position(value));
    most_ = std::max(most_, position(value));
  }
  if (least_ > most_) least_ = most_ = 0;
  if (most_ - least_ <= 1e-9 * std::max(1.0, std::abs(most_))) most_ += std::max(1.0, std::abs(most_) / 10);
  const double span = (most_ - least_) / kMostSteps;
  const double step = logarithmic ? std::ceil(span) : round_step(span);
  least_ = std::floor(least_ / step) * step;
  const auto steps = static_cast<int>(std::ceil((most_ - least_) / step));
  most_ = least_ + steps * step;
  for (int index = 0; index <= steps; ++index) {
    const double at = (std::round(least_ / step) + index) * step;
    const double value = logarithmic ? std::pow(10, at) : at;
    ticks_.push_back({pixel(value), label_of(value)});
  }
}

Scale::Scale(const std::vector<std::string>& categories, double start_pixel, double end_pixel)
    : start_pixel_(start_pixel),
      end_pixel_(end_pixel),
      least_(-0.5),
      most_(static_cast<double>(categories.size()) - 0.5) {
  for (const std::string& name : categories)
    ticks_.push_back({pixel(static_cast<double>(ticks_.size())), name});
}

bool Scale::holds(double value) const {
  return std::abs(value) < kLargest && (!logarithmic_ || value > 1 / kLargest);
}

double Scale::pixel(double value) const {
  return start_pixel_ + (position(value) - least_) / (most_ - least_) * (end_pixel_ - start_pixel_);
}

double Scale::position(double value) const { return logarithmic_ ? std::log10(value) : value; }

}  // namespace fp8bench::doc
