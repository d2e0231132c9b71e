#include "gpu/cuda/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gpu/cublaslt_search.hpp"
#include "os/clock.hpp"

namespace fp8bench {
namespace {

constexpr double kRoughGraphUs = 120;
constexpr double kMostRoughLaunches = 16;
constexpr double kSearchGpuS = 1.2;
// The first launch of a configuration loads its code, for 3 ms, so a process's first search is the longest.
constexpr double kSearchWallS = 5;
constexpr double kTuningGraphUs = 300;
constexpr int kScreeningRounds = 3;  // so that one disturbed sample decides nothing
// A wrong pick would flatter every other contender, so the close leaders get more samples.
constexpr int kFinalRounds = 8;

std::vector<Samples> race_among(const std::vector<std::size_t>& indices, const std::vector<Replay>& replays,
                                int rounds, Timer& timer) {
  std::vector<const Replay*> chosen;
  chosen.reserve(indices.size());
  for (const std::size_t index : indices) chosen.push_back(&replays[index]);
  return timer.race(chosen, rounds);
}

// What `work` returns, or `otherwise` if it throws and leaves the GPU usable.
template <class Result, class Work>
Result unless_refused(Result otherwise, const Work& work) {
  try {
    return work();
  } catch (const CudaError& error) {
    rethrow_if_fault(error);
    return otherwise;
  }
}

bool passed(const Finding& finding) { return finding.verdict.status == Status::pass; }

// A fault of it is the search's, not the row's.
Entrant on_trial(const Library& library, const CublasLtConfig& config) {
  Entrant entrant = library.configured(config);
  entrant.kernel = kSearching;
  return entrant;
}

class GpuTrials : public Trials {
 public:
  GpuTrials(const Library& library, const Workshop& workshop) : library_(library), workshop_(workshop) {
    const CublasLtConfig usual = library.choices->suggested().front();
    yardstick_ = record(usual);
    const double launch_us = workshop.timer.race({&yardstick_}, 1).front().launch_us.front();
    launches_ = static_cast<int>(std::min(std::ceil(kRoughGraphUs / launch_us), kMostRoughLaunches));
    yardstick_ = record(usual);
  }

  // Times are in units of the yardstick's in the same batch, since the clock drifts.
  std::vector<double> time(const std::vector<CublasLtConfig>& configs) override {
    workshop_.now_running(kSearching);
    std::vector<Replay> replays;
    replays.reserve(configs.size());
    std::vector<const Replay*> field{&yardstick_};
    for (const CublasLtConfig& config : configs) {
      replays.push_back(unless_refused(Replay{}, [&] { return record(config); }));
      if (replays.back().graph) field.push_back(&replays.back());
    }
    field.push_back(&yardstick_);
    const auto one_round = [](int rounds, const std::vector<Samples>&) { return rounds == 0; };
    const std::vector<Samples> samples = unless_refused(std::vector<Samples>{}, [&] {
      return workshop_.timer.race(field, workshop_.cache, one_round, workshop_.now_running);
    });
    gpu_s_ += total_s(samples);
    std::vector<double> times(configs.size(), std::numeric_limits<double>::infinity());
    for (std::size_t place = 1; place + 1 < samples.size(); ++place) {
      times[field[place] - replays.data()] =
          samples[place].total_s / std::min(samples.front().total_s, samples.back().total_s);
    }
    return times;
  }

  bool is_right(const CublasLtConfig& config) override {
    return fp8bench::is_right(library_, config, workshop_);
  }

  // A configuration with a race between its blocks can be right once.
  [[nodiscard]] bool stays_right(const Entrant& candidate) const {
    return unless_refused(false, [&] {
      const Replay replay =
          workshop_.timer.record_for(kSearching, candidate.rotation(workshop_.copies), kGraphUs);
      return passed(workshop_.checker.check_replay(candidate, replay.graph.get()));
    });
  }

  [[nodiscard]] double spent() const override {
    return std::max(gpu_s_ / kSearchGpuS, (steady_seconds() - began_s_) / kSearchWallS);
  }

 private:
  [[nodiscard]] Replay record(const CublasLtConfig& config) const {
    return workshop_.timer.record(
        kSearching, on_trial(library_, config).rotation(std::min(workshop_.copies, launches_)), launches_);
  }

  const Library& library_;
  const Workshop& workshop_;
  double began_s_ = steady_seconds();
  double gpu_s_ = 0;
  int launches_ = 1;
  Replay yardstick_;
};

std::optional<CublasLtConfig> search_and_confirm(const Library& library, const Workshop& workshop) {
  GpuTrials trials(library, workshop);
  std::vector<Entrant> finalists;
  std::vector<CublasLtConfig> configs = search_configs(*library.choices, trials);
  // A rough time must not cost the heuristic's own pick its place.
  const CublasLtConfig usual = library.choices->suggested().front();
  if (std::count(configs.begin(), configs.end(), usual) == 0) configs.push_back(usual);
  finalists.reserve(configs.size());
  for (const CublasLtConfig& config : configs) finalists.push_back(on_trial(library, config));
  for (const Entrant& finalist : rank_candidates(finalists, workshop)) {
    if (trials.stays_right(finalist)) return config_in_variant(finalist.variant);
  }
  return std::nullopt;
}

}  // namespace

bool is_right(const Library& library, const CublasLtConfig& config, const Workshop& workshop) {
  return library.choices->accepts(config) &&
         unless_refused(false, [&] { return passed(workshop.checker.check(on_trial(library, config))); });
}

std::optional<CublasLtConfig> search_library(const Library& library, const Workshop& workshop) {
  const ProfilerRange range(kSearching);
  workshop.now_running(kSearching);
  return unless_refused(std::optional<CublasLtConfig>{},
                        [&] { return search_and_confirm(library, workshop); });
}

std::vector<Entrant> rank_candidates(const std::vector<Entrant>& candidates, const Workshop& workshop) {
  Timer& timer = workshop.timer;
  workshop.now_running(candidates.front().kernel);
  std::vector<Replay> replays(candidates.size());
  std::vector<std::size_t> usable;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const Entrant& candidate = candidates[index];
    try {
      const std::vector<Launch> rotation = candidate.rotation(workshop.copies);
      rotation.front()(timer.stream());  // loads the kernel, outside the capture
      // With equally many launches, a graph's own cost weighs the same on every candidate.
      replays[index] = usable.empty()
                           ? timer.record_for(candidate.kernel, rotation, kTuningGraphUs)
                           : timer.record(candidate.kernel, rotation, replays[usable.front()].launches);
      usable.push_back(index);
    } catch (const CudaError& error) {
      rethrow_if_fault(error);
    }
  }
  if (usable.empty()) return candidates;

  const std::vector<Samples> screening = race_among(usable, replays, kScreeningRounds, timer);
  std::vector<std::size_t> ranking;
  for (const std::size_t place : fastest_first(screening)) ranking.push_back(usable[place]);

  std::vector<std::size_t> leaders = ranking;
  leaders.resize(count_close_leaders(screening));
  if (leaders.size() > 1) {
    const std::vector<std::size_t> order = fastest_first(race_among(leaders, replays, kFinalRounds, timer));
    std::transform(order.begin(), order.end(), ranking.begin(),
                   [&](std::size_t place) { return leaders[place]; });
  }

  std::vector<Entrant> ranked;
  ranked.reserve(ranking.size());
  for (const std::size_t index : ranking) ranked.push_back(candidates[index]);
  return ranked;
}

}  // namespace fp8bench
