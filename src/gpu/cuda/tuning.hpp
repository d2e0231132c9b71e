// Finds cuBLASLt's fastest candidate, outside the race.
#pragma once

#include <vector>

#include "gpu/cuda/entrants.hpp"
#include "gpu/cuda/timer.hpp"

namespace fp8bench {

// The candidates that can be launched, fastest first, timed on the same rotation of `copies` as the race. If
// none can be launched, they come back as they were.
std::vector<Entrant> rank_candidates(const std::vector<Entrant>& candidates, int copies, Timer& timer);

}  // namespace fp8bench
