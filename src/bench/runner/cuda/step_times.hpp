// Where the time of an operation of several steps goes.
#pragma once

#include "bench/runner/cuda/race.hpp"
#include "bench/runner/cuda/sequence.hpp"

namespace fp8bench {

// Steps overlap, and leave data in L2 for each other, so none can be timed by itself. A step's time is
// instead what it adds to that of the steps before it. `whole` has been raced, and its median is what is
// shared out.
std::vector<StepTime> time_steps(const LaunchSequence& sequence, const Timed& whole, const CaseMemory& memory,
                                 CacheState cache, const Instruments& instruments);

}  // namespace fp8bench
