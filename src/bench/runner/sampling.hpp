// The decisions of timing: how many copies and launches, in what order, and for how long. Nothing here needs
// a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/core/case.hpp"

namespace fp8bench {

inline constexpr double kGraphUs = 650;  // the length of one sample
// NVML's power reading changes every 0.1 s, so the second one after a load starts is the first that shows it.
inline constexpr double kPowerProbeS = 0.22;
inline constexpr double kSustainedShareDropped = 1.0 / 3;

// One contender's measurements. Sample i of every contender in a race comes from the same round.
struct Samples {
  std::vector<double> launch_us;
  std::vector<double> sm_clock_mhz;  // of the samples in which it could be read
  double total_s = 0;
};

double total_s(const std::vector<Samples>& samples);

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
// Where contenders have several graphs, `owners` numbers each graph's contender, whose noisiest one counts.
bool needs_another_round(const TimingMethod& method, int rounds, const std::vector<Samples>& samples,
                         const std::vector<std::size_t>& owners = {});

// The same for a contender that runs alone, in sustained mode.
bool sustains_another_round(const TimingMethod& method, int rounds, const Samples& samples);

// The same for a contender at the power cap. The controller holds the mean power of the last second, so a
// whole number of seconds holds whole swings of the clock.
bool steadies_another_round(const TimingMethod& method, int rounds, const Samples& samples, double spent_s);

// Whether graphs that took turns at the power cap are so close that a clock of its own would change neither's
// time by more than 0.5%. It makes up for about half of their difference, since the faster needs more power.
bool may_share_a_clock(const std::vector<Samples>& samples);

// What follows the clock's settling in a sustained run.
Samples settled_part(const Samples& samples);

// At most `count` samples, spread evenly.
Samples thinned(const Samples& samples, std::size_t count);

// At most `count` means, each of every `count`th sample, so that each spans all phases of the clock.
Samples folded(const Samples& samples, std::size_t count);

// A case with little arithmetic waits for memory or for its launches, so the cap hardly moves its time. This
// goes by the case's sizes alone, so that all runs agree.
bool may_reach_cap(double flop, double bytes);

// Whether a reading of the power, taken `loaded_s` after a load began, shows that load to be at the limit.
bool shows_power_limit(double loaded_s, std::optional<double> watts, std::optional<double> limit_w);

// Whether a launch is so short that it gains over 1% where its small inputs and parameters stay in L2.
bool is_short_launch(const Samples& samples);

// Whether the clock was so far below the free one that the power cap must be holding it.
bool clock_is_held_down(const Samples& samples, double free_clock_mhz);

// Whether the last sample is so much longer than the one before that something may have interrupted it.
bool ends_in_jump(const Samples& samples);

// The contenders' indices, fastest first. Each sample counts relative to its round, so drift does not decide.
std::vector<std::size_t> fastest_first(const std::vector<Samples>& samples);

// How many of the fastest contenders are too close for a short race to tell apart.
std::size_t count_close_leaders(const std::vector<Samples>& samples);

}  // namespace fp8bench
