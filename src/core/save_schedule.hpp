// When to save a growing report, so that saving stays a small share of a run of any length.
#pragma once

namespace fp8bench {

// Times count from the start of the run.
class SaveSchedule {
 public:
  // The next save is taken to cost as much as the last.
  [[nodiscard]] bool due(double now_s) const {
    return now_s >= earliest_s_ && spent_s_ + last_cost_s_ <= kShare * now_s;
  }

  void saved(double began_s, double ended_s) {
    last_cost_s_ = ended_s - began_s;
    spent_s_ += last_cost_s_;
    earliest_s_ = ended_s + kShortestGapS;
  }

 private:
  // Under the promised 5%, since a report grows between saves.
  static constexpr double kShare = 0.03;
  static constexpr double kShortestGapS = 0.25;

  double earliest_s_ = 0;
  double last_cost_s_ = 0;
  double spent_s_ = 0;
};

}  // namespace fp8bench
