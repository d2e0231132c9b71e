#include "bench/runner/cuda/race.hpp"

#include <algorithm>

#include "base/os/clock.hpp"
#include "bench/device/power_meter.hpp"

namespace fp8bench {
namespace {

using Graphs = std::vector<Timed*>;

constexpr double kSettlingS = 0.15;  // the power controller's quick response takes about 0.1 s
constexpr double kLeadInS = 0.03;
constexpr std::size_t kSustainedSamplesKept = 100;
constexpr int kMostLooks = 8;

class Race {
 public:
  Race(const std::vector<Graphs>& contenders, const TimingMethod& method, const Instruments& instruments)
      : contenders_(contenders), method_(method), instruments_(instruments) {
    for (std::size_t owner = 0; owner < contenders.size(); ++owner) {
      all_.insert(all_.end(), contenders[owner].begin(), contenders[owner].end());
      owners_.resize(all_.size(), owner);
    }
  }

  RaceConditions run(CapOutlook outlook) {
    if (!method_.steady) outlook.at_cap = false;
    look();
    if (method_.mode == TimingMode::sustained) {
      for (Timed* graph : all_) sustain(*graph);
    } else if (outlook.at_cap == true || reaches_cap(outlook)) {
      for (const Graphs& graphs : contenders_) hold_at_cap(graphs);
    }
    look();
    return conditions_;
  }

 private:
  // If not, the contenders have been timed.
  bool reaches_cap(CapOutlook outlook) {
    instruments_.watch.wait_for_free_clock();  // the work before this race may have left it down
    const auto at_cap = [&](const Graphs& graphs) { return draws_full_power(*graphs.front()); };
    const bool open = !outlook.at_cap.has_value();
    if (open && outlook.within_reach && !conditions_.disturbed && std::ranges::any_of(contenders_, at_cap))
      return true;
    if (!outlook.within_reach) lead_in();
    take_turns();
    return open && held_down(all_) && !conditions_.disturbed;
  }

  // A quick race is over before the power controller reacts, so its clock cannot tell: cases that lose up
  // to 16% at the cap race at the same clock as others that lose nothing.
  bool draws_full_power(Timed& graph) {
    const std::optional<double> limit_w = instruments_.nvml.power_limit_w();
    bool at_limit = false;
    sample({&graph}, Displace::never, [&](int /*rounds*/, const auto& samples) {
      at_limit = shows_power_limit(total_s(samples), instruments_.nvml.instant_power_w(), limit_w);
      return !at_limit && total_s(samples) < kPowerProbeS;
    });
    return at_limit || held_down({&graph});
  }

  // The clock dips for some milliseconds when a load begins. A contender by itself would take all of its few
  // samples in that dip, and one with rivals only the first ones.
  void lead_in() {
    sample(all_, displacement(Displace::before_each),
           [](int, const auto& samples) { return total_s(samples) < kLeadInS; });
  }

  void take_turns() {
    sample(all_, displacement(Displace::before_each), [&](int rounds, const auto& samples) {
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
    // Displacing the cache lowers the mean power a little, so it is done only where it shows in the time.
    const Displace when =
        is_short_launch(graphs.front()->samples) ? Displace::before_each : Displace::at_first;
    sample(graphs, displacement(when), [&, start_s = steady_seconds()](int rounds, const auto& samples) {
      return steadies_another_round(method_, rounds, samples.front(), steady_seconds() - start_s);
    });
    for (Timed* graph : graphs) graph->samples = folded(graph->samples, method_.min_samples);
  }

  void sustain(Timed& graph) {
    PowerMeter meter(instruments_.nvml);
    sample({&graph}, displacement(Displace::at_first), [&](int rounds, const auto& samples) {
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
    std::vector<Samples> samples =
        instruments_.timer.race(replays, displace, watchfully, instruments_.now_running);
    for (std::size_t index = 0; index < graphs.size(); ++index)
      graphs[index]->samples = std::move(samples[index]);
  }

  [[nodiscard]] Displace displacement(Displace if_cold) const {
    return method_.cache == CacheState::cold ? if_cold : Displace::never;
  }

  void look() { conditions_.disturbed = conditions_.disturbed || instruments_.watch.finds_another_process(); }

  [[nodiscard]] bool held_down(const Graphs& graphs) const {
    return std::any_of(graphs.begin(), graphs.end(), [&](const Timed* graph) {
      return clock_is_held_down(graph->samples, instruments_.watch.free_clock_mhz());
    });
  }

  const std::vector<Graphs>& contenders_;
  const TimingMethod& method_;
  const Instruments& instruments_;
  Graphs all_;
  std::vector<std::size_t> owners_;  // of each of those
  RaceConditions conditions_;
};

}  // namespace

RaceConditions race(const std::vector<std::vector<Timed*>>& contenders, const TimingMethod& method,
                    CapOutlook outlook, const Instruments& instruments) {
  return Race(contenders, method, instruments).run(outlook);
}

}  // namespace fp8bench
