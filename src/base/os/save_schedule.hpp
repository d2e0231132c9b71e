// When to save a growing report, so that saving stays a small share of a run of any length.
#pragma once

#include <algorithm>
#include <cstddef>

namespace fp8bench {

// Times count from the start of the run. `rows` is the size of the report, which a small one may leave out.
class SaveSchedule {
 public:
  [[nodiscard]] bool due(double now_s, std::size_t rows = 0) const {
    return now_s >= earliest_s_ && spent_s_ + row_cost_s_ * weight(rows) <= kShare * now_s;
  }

  void saved(double began_s, double ended_s, std::size_t rows = 0) {
    const double cost_s = ended_s - began_s;
    // It rises slowly, or else one stall of the disk would rule out every later save.
    row_cost_s_ = std::min(cost_s / weight(rows), spent_s_ > 0 ? 4 * row_cost_s_ : kFirstGuessS);
    spent_s_ += cost_s;
    earliest_s_ = ended_s + kShortestGapS;
  }

 private:
  static constexpr double kShare = 0.03;  // leaves room under 5% for a wrong estimate
  static constexpr double kShortestGapS = 0.25;
  static constexpr double kFirstGuessS = 1e-4;  // a row costs less than this

  // Replacing a file costs about as much as writing this many rows.
  static double weight(std::size_t rows) { return 200 + static_cast<double>(rows); }

  double earliest_s_ = 0;
  double row_cost_s_ = 0;
  double spent_s_ = 0;
};

}  // namespace fp8bench
