#include "numerics/sample/row_sample.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "numerics/sample/lines.hpp"

namespace fp8bench {
namespace {

// A count sketch: each row of a matrix is added, with a random sign, to one of a few sums. The squares of a
// line's products with these estimate those of its products with all rows, however few rows dominate.
class Sketch {
 public:
  Sketch(const ScaledMatrix& matrix, bool rows_alike) : column_squares_(line_for(matrix.values)) {
    Line line = column_squares_;
    sums_.fill(line);
    std::mt19937_64 draw;
    for (int64_t row = 0; row < matrix.values.rows; ++row) {
      read_line(matrix, row, line);
      const float squares = inner(line, line);
      if (!std::isnormal(squares)) continue;
      const std::uint64_t random = draw();
      const float factor = ((random & 1) == 0 ? 1.0F : -1.0F) / (rows_alike ? std::sqrt(squares) : 1);
      Line& sum = sums_[(random >> 1) % sums_.size()];
      for (std::size_t at = 0; at < line.size(); ++at) sum[at] += factor * line[at];
    }
    for (const Line& sum : sums_) {
      for (std::size_t at = 0; at < line.size(); ++at) column_squares_[at] += sum[at] * sum[at];
    }
  }

  // Of the line's outputs.
  [[nodiscard]] double energy(const Line& line) const {
    double squares = 0;
    for (const Line& sum : sums_) squares += std::pow(inner(line, sum), 2);
    return squares;
  }

  // Of the single products, which is what rounding errors grow with. It squares the line.
  [[nodiscard]] double spread(Line& line) const {
    for (float& value : line) value *= value;
    return inner(line, column_squares_);
  }

 private:
  std::array<Line, 8> sums_;
  Line column_squares_;
};

bool overflows(const Line& line, double squares, Element wide) {
  if (std::sqrt(squares) <= largest_of(wide)) return false;
  return std::any_of(line.begin(), line.end(),
                     [&](float value) { return !std::isfinite(round_to(wide, value)); });
}

// Adds to each share its part of the sizes' total, unless that is 0.
void add_parts(std::vector<double>& shares, const std::vector<double>& sizes) {
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  for (std::size_t row = 0; total > 0 && row < shares.size(); ++row) shares[row] += sizes[row] / total;
}

}  // namespace

std::vector<double> row_shares(const ScaledMatrix& operand, const std::optional<ScaledMatrix>& other,
                               Element wide, bool others_alike) {
  const auto rows = static_cast<std::size_t>(operand.values.rows);
  const std::optional<Sketch> sketch = other ? std::optional(Sketch(*other, others_alike)) : std::nullopt;
  std::vector<double> energies(rows);
  std::vector<double> spreads(rows);
  std::vector<double> lost(rows);
  Line line = line_for(operand.values);
  for (int64_t row = 0; row < operand.values.rows; ++row) {
    read_line(operand, row, line);
    const double squares = inner(line, line);
    const bool is_lost = overflows(line, squares, wide);
    energies[row] = sketch ? sketch->energy(line) : squares;
    spreads[row] = sketch ? sketch->spread(line) : 0;
    if (!is_lost && std::isfinite(energies[row] + spreads[row])) continue;
    energies[row] = spreads[row] = 0;
    lost[row] = 1;
  }
  // The even part is for errors that do not grow with the row, as when a shared scale flushes it to zero.
  std::vector<double> parts(rows, 1 / static_cast<double>(rows));
  for (const std::vector<double>* sizes : {&energies, &spreads, &lost}) add_parts(parts, *sizes);
  std::vector<double> shares(rows);
  add_parts(shares, parts);
  return shares;
}

RowSample sample_by_share(const std::vector<double>& shares, int64_t count) {
  if (count >= std::ssize(shares)) return {std::ssize(shares)};
  std::vector<int64_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t left, int64_t right) { return shares[left] > shares[right]; });
  RowSample sample{count};
  auto next = order.begin();
  double rest = std::accumulate(shares.begin(), shares.end(), 0.0);
  const auto step = [&] { return rest / static_cast<double>(count - std::ssize(sample.rows)); };
  for (; std::ssize(sample.rows) + 1 < count && shares[*next] >= step(); ++next) {
    sample.rows.push_back(*next);
    sample.weights.push_back(1);
    rest -= shares[*next];
  }
  // The others are taken at even steps along their shares, so that large and small rows both have their part.
  const double length = step();
  for (double to_go = length / 2; std::ssize(sample.rows) < count; to_go += length) {
    for (; to_go > shares[*next] && next + 1 != order.end(); ++next) to_go -= shares[*next];
    sample.rows.push_back(*next);
    sample.weights.push_back(length / shares[*next]);
  }
  const double total = std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0);
  for (double& weight : sample.weights) weight *= static_cast<double>(count) / total;
  return sample;
}

RowSample sample_evenly(int64_t rows, int64_t count) {
  if (count >= rows) return {rows};
  RowSample sample{count};
  std::mt19937_64 draw;
  for (int64_t index = 0; index < count; ++index) {
    const int64_t first = index * rows / count;
    const auto choices = static_cast<std::uint64_t>((index + 1) * rows / count - first);
    sample.rows.push_back(first + static_cast<int64_t>(draw() % choices));
  }
  return sample;
}

}  // namespace fp8bench
