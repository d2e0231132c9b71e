#include "bench/cuda/race.hpp"

#include <algorithm>

#include "device/power_meter.hpp"

namespace fp8bench {
namespace {

using Graphs = std::vector<Timed*>;

constexpr double kSettlingS = 0.15;  // the power controller's quick response takes about 0.1 s
constexpr std::size_t kSustainedSamplesKept = 100;
constexpr int kMostLooks = 8;

class Race {
 public:
  Race(const std::vector<Graphs>& contenders, const TimingMethod& method, const Track& track)
      : contenders_(contenders), method_(method), track_(track) {
    for (std::size_t owner = 0; owner < contenders.size(); ++owner) {
      all_.insert(all_.end(), contenders[owner].begin(), contenders[owner].end());
      owners_.resize(all_.size(), owner);
    }
  }

  RaceConditions run(std::optional<bool> at_cap) {
    if (!method_.steady) at_cap = false;
    look();
    if (method_.mode == TimingMode::sustained) {
      for (Timed* graph : all_) sustain(*graph);
    } else if (at_cap.has_value() ? *at_cap : reaches_cap()) {
      for (const Graphs& graphs : contenders_) hold_at_cap(graphs);
    } else if (at_cap.has_value()) {
      take_turns();
    }
    look();
    return conditions_;
  }

 private:
  // If not, the contenders have been timed.
  bool reaches_cap() {
    take_turns();
    if (!held_down(all_) || conditions_.disturbed) return false;
    // The case before this one may be to blame, and then the clock recovers.
    settle(all_);
    take_turns();
    return held_down(all_);
  }

  void take_turns() {
    sample(all_, displacement(contenders_.size()), [&](int rounds, const auto& samples) {
      return needs_another_round(method_, rounds, samples, owners_);
    });
  }

  // In turns, all would run at one clock, and a kernel that needs less power would gain nothing by it.
  void hold_at_cap(const Graphs& graphs) {
    conditions_.steady = true;
    settle(graphs);
    std::vector<Samples> settling;
    for (const Timed* graph : graphs) settling.push_back(graph->samples);
    if (may_share_a_clock(settling)) return hold(graphs);
    for (Timed* graph : graphs) {
      settle({graph});
      hold({graph});
    }
  }

  void hold(const Graphs& graphs) {
    // Displacing the cache between samples would lower the mean power.
    sample(graphs, Displace::never,
           [&](int rounds, const auto& samples) { return steadies_another_round(method_, rounds, samples); });
    for (Timed* graph : graphs) graph->samples = folded(graph->samples, method_.min_samples);
  }

  void sustain(Timed& graph) {
    PowerMeter meter(track_.nvml);
    sample({&graph}, displacement(1), [&](int rounds, const auto& samples) {
      return sustains_another_round(method_, rounds, samples.front());
    });
    graph.watts = meter.stop(kSustainedShareDropped);
    graph.samples = settled_part(graph.samples);
    const bool steady = method_.steady && held_down({&graph});
    const std::size_t kept = std::max<std::size_t>(kSustainedSamplesKept, method_.min_samples);
    graph.samples = steady ? folded(graph.samples, kept) : thinned(graph.samples, kept);
    conditions_.steady = conditions_.steady || steady;
  }

  void settle(const Graphs& graphs) {
    sample(graphs, Displace::never, [](int, const auto& samples) { return total_s(samples) < kSettlingS; });
  }

  void sample(const Graphs& graphs, Displace displace, const Timer::AnotherRound& another_round) {
    std::vector<const Replay*> replays;
    for (const Timed* graph : graphs) replays.push_back(&graph->replay);
    int looks = 0;
    const auto watchfully = [&](int rounds, const std::vector<Samples>& samples) {
      // Another process may come and go between the looks at either end.
      if (std::any_of(samples.begin(), samples.end(), ends_in_jump) && ++looks <= kMostLooks) look();
      return another_round(rounds, samples);
    };
    std::vector<Samples> samples = track_.timer.race(replays, displace, watchfully, track_.now_running);
    for (std::size_t index = 0; index < graphs.size(); ++index)
      graphs[index]->samples = std::move(samples[index]);
  }

  [[nodiscard]] Displace displacement(std::size_t rivals) const {
    if (method_.cache == CacheState::warm) return Displace::never;
    return rivals > 1 ? Displace::before_each : Displace::at_first;
  }

  void look() { conditions_.disturbed = conditions_.disturbed || track_.watch.finds_another_process(); }

  [[nodiscard]] bool held_down(const Graphs& graphs) const {
    return std::any_of(graphs.begin(), graphs.end(), [&](const Timed* graph) {
      return clock_is_held_down(graph->samples, track_.watch.free_clock_mhz());
    });
  }

  const std::vector<Graphs>& contenders_;
  const TimingMethod& method_;
  const Track& track_;
  Graphs all_;
  std::vector<std::size_t> owners_;  // of each of those
  RaceConditions conditions_;
};

}  // namespace

RaceConditions race(const std::vector<std::vector<Timed*>>& contenders, const TimingMethod& method,
                    std::optional<bool> at_cap, const Track& track) {
  return Race(contenders, method, track).run(at_cap);
}

}  // namespace fp8bench
