// Finds cuBLASLt's fastest right configuration, outside the race.
#pragma once

#include <vector>

#include "gpu/cuda/checker.hpp"
#include "gpu/cuda/timer.hpp"

namespace fp8bench {

// A case's operands, ready for trials.
struct Workshop {
  Timer& timer;
  Checker& checker;
  int copies;
  CacheState cache;
  const NowRunning& now_running;
};

// The candidates that can be launched, fastest first, timed on the same rotation of copies as the race. If
// none can be launched, they come back as they were.
std::vector<Entrant> rank_candidates(const std::vector<Entrant>& candidates, const Workshop& workshop);

// Whether the library accepts the configuration, and one launch of it is right.
bool is_right(const Library& library, const CublasLtConfig& config, const Workshop& workshop);

// The fastest configuration that is right on every copy, if the search finds any.
std::optional<CublasLtConfig> search_library(const Library& library, const Workshop& workshop);

}  // namespace fp8bench
