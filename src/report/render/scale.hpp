// One axis of a plot: where values lie, and which round numbers label it.
#pragma once

#include <string>
#include <vector>

#include "report/render/document.hpp"

namespace fp8bench::doc {

inline constexpr double kLetterWidth = 6.4;  // generous for the 11-pixel font

struct Tick {
  double pixel = 0;
  std::string label;
};

class Scale {
 public:
  // The least value lies towards `start_pixel`.
  Scale(const std::vector<double>& values, const Axis& axis, double start_pixel, double end_pixel);
  // The names stand at 0, 1, ...
  Scale(const std::vector<std::string>& categories, double start_pixel, double end_pixel);

  // False for what cannot be drawn: NaN, a huge value, or 0 on a logarithmic axis.
  [[nodiscard]] bool holds(double value) const;
  [[nodiscard]] double pixel(double value) const;
  [[nodiscard]] double start() const { return start_pixel_; }
  [[nodiscard]] double end() const { return end_pixel_; }
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void add_ticks(const std::vector<double>& values);
  [[nodiscard]] double position(double value) const;

  bool logarithmic_ = false;
  double start_pixel_;
  double end_pixel_;
  double least_ = 0;  // these two are positions: logarithms, on such an axis
  double most_ = 1;
  std::vector<Tick> ticks_;
};

}  // namespace fp8bench::doc
