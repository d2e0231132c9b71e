// Asks of one recipe after another whether it gives a quantizer's FP8 values. Rows that refuted earlier
// recipes are looked at first, which spares most a pass over the whole result.
#pragma once

#include <set>

#include "numerics/backend/jobs.hpp"

namespace fp8bench {

class CodeTrials {
 public:
  explicit CodeTrials(Backend& backend) : backend_(backend) {}

  bool is_right(CodeSurvey survey) {
    for (const int64_t row : rows_) {
      survey.only_row = row;
      if (row < survey.job.input.rows && !backend_.run({survey}).right()) return false;
    }
    survey.only_row = -1;
    const Misses misses = backend_.run({survey}).misses;
    if (misses.count > 0) rows_.insert({misses.first.row, misses.worst.row});
    return misses.count == 0;
  }

 private:
  Backend& backend_;
  std::set<int64_t> rows_{0};
};

}  // namespace fp8bench
