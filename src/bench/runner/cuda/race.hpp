// The three ways to time a case's contenders: quickly in turns, steadily at the power cap, and sustained.
#pragma once

#include <optional>
#include <vector>

#include "bench/device/cuda/watch.hpp"
#include "bench/device/nvml.hpp"
#include "bench/runner/cuda/timer.hpp"

namespace fp8bench {

// A graph to be timed, and what the race finds.
struct Timed {
  Replay replay;
  Samples samples;
  std::optional<double> watts;  // in sustained mode
};

struct RaceConditions {
  bool steady = false;
  bool disturbed = false;
};

// What is known of a case and the power cap before its race.
struct CapOutlook {
  bool within_reach = false;   // by the case's sizes
  std::optional<bool> at_cap;  // in the baseline, which this run follows
};

struct Instruments {
  Timer& timer;
  Watch& watch;
  const NvmlDevice& nvml;
  const NowRunning& now_running;
};

// Each contender has one graph, or several of which the first draws the most power.
RaceConditions race(const std::vector<std::vector<Timed*>>& contenders, const TimingMethod& method,
                    CapOutlook outlook, const Instruments& instruments);

}  // namespace fp8bench
