// The decisions of timing: how many copies and launches, in what order, and for how long. Nothing here needs
// a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/case.hpp"

namespace fp8bench {

inline constexpr double kGraphUs = 1000;  // the length of one sample

// One contender's measurements. Sample i of every contender in a race comes from the same round.
struct Samples {
  std::vector<double> launch_us;
  std::vector<double> sm_clock_mhz;  // of the samples in which it could be read
  double total_s = 0;
};

struct Rotation {
  int copies = 1;
  bool cache_resident = false;  // a cold cache was asked for, but would take too many copies
};

// `bytes` is what one launch reads and writes.
Rotation plan_rotation(double bytes, int64_t l2_bytes, CacheState cache);

// The launches that a graph should hold to last `target_us`, given that `launches` took `measured_us`. It is
// a multiple of `copies`, and `launches` itself if that is enough.
int launches_to_fill(double target_us, int launches, double measured_us, int copies);

// The contenders' order in one round. Each odd round reverses the one before it, which cancels a steady
// drift, and over 2 * `contenders` rounds each one follows each other one equally often.
std::vector<int> balanced_order(int contenders, int round);

// Whether an interleaved race needs another round after `rounds`. The last rounds' samples may be missing.
bool needs_another_round(const TimingMethod& method, int rounds, const std::vector<Samples>& samples);

// The same for a contender that runs alone, in sustained mode.
bool sustains_another_round(const TimingMethod& method, int rounds, const Samples& samples);

// Of a sustained run: at most `count` samples, spread evenly over what follows the clock's settling.
Samples steady_part(const Samples& samples, std::size_t count);

// The contenders' indices, fastest first. Each sample counts relative to its round, so drift does not decide.
std::vector<std::size_t> fastest_first(const std::vector<Samples>& samples);

// How many of the fastest contenders are too close for a short race to tell apart.
std::size_t count_close_leaders(const std::vector<Samples>& samples);

}  // namespace fp8bench
