// The gate's rules for speed: whether a time moved, and whether the kernel or the machine moved it.
#pragma once

#include <optional>
#include <vector>

#include "report/gate.hpp"
#include "report/record.hpp"

namespace fp8bench {

// A timed row, with the cuBLASLt row of the same case and run.
struct Measurement {
  const Row* row = nullptr;
  const Row* cublaslt = nullptr;  // null where it was not timed
  const Report* report = nullptr;
};

// One kernel on one case.
struct TimedPair {
  std::vector<Measurement> baselines;  // not empty
  Measurement current;
  RowChange* change = nullptr;  // receives the figures, and the verdict unless it has one already
};

// Returns the geometric mean's verdict, if any gated row was timed.
std::optional<MeanChange> judge_speeds(const std::vector<TimedPair>& pairs, double max_slowdown);

}  // namespace fp8bench
