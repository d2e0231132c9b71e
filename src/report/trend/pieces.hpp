// Splits a noisy series of times into level and sloping pieces. All values are logarithms of times.
#pragma once

#include <cstddef>
#include <vector>

namespace fp8bench {

// A straight line through the points from `first` to `last`.
struct Piece {
  std::size_t first = 0;
  std::size_t last = 0;
  double start = 0;
  double slope = 0;  // for each point; exactly 0 in a level piece

  [[nodiscard]] std::size_t size() const { return last - first + 1; }
  [[nodiscard]] double at(std::size_t point) const {
    return start + slope * static_cast<double>(point - first);
  }
};

struct PieceFit {
  double noise = 0;           // the standard deviation of one point
  std::vector<Piece> pieces;  // in order, and covering every point
};

inline constexpr std::size_t kFewestPoints = 3;

// Takes at least kFewestPoints values. A stray that lies far outside both its neighbours is passed over.
PieceFit fit_pieces(std::vector<double> values);

}  // namespace fp8bench
