// The three ways to time a case's contenders: quickly in turns, steadily at the power cap, and sustained.
#pragma once

#include <optional>
#include <vector>

#include "bench/cuda/timer.hpp"
#include "device/cuda/watch.hpp"
#include "device/nvml.hpp"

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

struct Track {
  Timer& timer;
  Watch& watch;
  const NvmlDevice& nvml;
  const NowRunning& now_running;
};

// Each contender has one graph, or several of which the first draws the most power.
RaceConditions race(const std::vector<std::vector<Timed*>>& contenders, const TimingMethod& method,
                    CapOutlook outlook, const Track& track);

}  // namespace fp8bench
