#include "report/render/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace fp8bench::doc {
namespace {

constexpr double kLargest = 1e100;
constexpr double kMostSteps = 7;
constexpr double kMargin = 0.05;     // on each side of the values, as a share of their range
constexpr double kLeastSpan = 1e-4;  // labels have too few digits for a narrower range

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

// The multiples of a round step from `least` to `most`.
std::vector<double> linear_ticks(double least, double most) {
  const double step = round_step((most - least) / kMostSteps);
  const double first = std::ceil(least / step);
  std::vector<double> values;
  for (int index = 0; index <= kMostSteps && (first + index) * step <= most; ++index)
    values.push_back((first + index) * step);
  return values;
}

// Its arguments are logarithms. The fewer powers of ten the range has, the more ticks lie between them.
std::vector<double> logarithmic_ticks(double least, double most) {
  const double decades = most - least;
  if (decades < 0.9) return linear_ticks(std::pow(10, least), std::pow(10, most));
  const std::vector<double> factors = decades < 2.5 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0};
  const auto step = static_cast<int>(std::ceil(decades / kMostSteps));
  std::vector<double> values;
  for (auto exponent = static_cast<int>(std::floor(least)); exponent <= most; exponent += step) {
    for (const double factor : factors) {
      const double at = exponent + std::log10(factor);
      if (at >= least && at <= most) values.push_back(factor * std::pow(10, exponent));
    }
  }
  return values;
}

}  // namespace

Scale::Scale(const std::vector<double>& values, const Axis& axis, double start_pixel, double end_pixel)
    : logarithmic_(axis.logarithmic), start_pixel_(start_pixel), end_pixel_(end_pixel) {
  std::set<double> held;
  for (const double value : values) {
    if (holds(value)) held.insert(value);
  }
  if (held.empty()) held.insert(1);
  least_ = position(*held.begin());
  most_ = position(*held.rbegin());
  const bool is_flat =
      most_ - least_ <= kLeastSpan * std::abs(most_) + (logarithmic_ ? kLeastSpan : 1 / kLargest);
  const double margin =
      is_flat ? (logarithmic_ ? 0.1 : std::max(1.0, std::abs(most_) / 10)) : kMargin * (most_ - least_);
  if (logarithmic_ || least_ != 0) least_ -= margin;
  most_ += margin;
  add_ticks(axis.ticks_at_points ? std::vector(held.begin(), held.end())
            : logarithmic_       ? logarithmic_ticks(least_, most_)
                                 : linear_ticks(least_, most_));
}

Scale::Scale(const std::vector<std::string>& categories, double start_pixel, double end_pixel)
    : start_pixel_(start_pixel),
      end_pixel_(end_pixel),
      least_(-0.5),
      most_(static_cast<double>(categories.size()) - 0.5) {
  for (const std::string& name : categories)
    ticks_.push_back({pixel(static_cast<double>(ticks_.size())), name});
}

// Leaves out a tick whose label would touch the one before it.
void Scale::add_ticks(const std::vector<double>& values) {
  const bool is_vertical = end_pixel_ < start_pixel_;
  for (const double value : values) {
    Tick tick{pixel(value), label_of(value)};
    if (!ticks_.empty()) {
      const auto letters = static_cast<double>(tick.label.size() + ticks_.back().label.size());
      const double room = is_vertical ? 2 * kLetterWidth : kLetterWidth * (letters / 2 + 1);
      if (std::abs(tick.pixel - ticks_.back().pixel) < room) continue;
    }
    ticks_.push_back(std::move(tick));
  }
}

bool Scale::holds(double value) const {
  return std::abs(value) < kLargest && (!logarithmic_ || value > 1 / kLargest);
}

double Scale::pixel(double value) const {
  return start_pixel_ + (position(value) - least_) / (most_ - least_) * (end_pixel_ - start_pixel_);
}

double Scale::position(double value) const { return logarithmic_ ? std::log10(value) : value; }

}  // namespace fp8bench::doc
