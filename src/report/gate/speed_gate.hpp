// The gate's rules for speed: whether a time moved, and whether the kernel or the machine moved it.
#pragma once

#include <optional>
#include <vector>

#include "report/gate/speed_evidence.hpp"

namespace fp8bench {

// Judges the pairs that have times for `way`. A row keeps the most urgent of its verdicts. Returns the
// geometric mean's verdict, if any gated row was timed.
std::optional<MeanChange> judge_speeds(std::vector<TimedPair> pairs, Launching way, double max_slowdown);

}  // namespace fp8bench
