#include "gpu/cuda/tuning.hpp"

#include <algorithm>

namespace fp8bench {
namespace {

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

}  // namespace

std::vector<Entrant> rank_candidates(const std::vector<Entrant>& candidates, int copies, Timer& timer) {
  std::vector<Replay> replays(candidates.size());
  std::vector<std::size_t> usable;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const Entrant& candidate = candidates[index];
    try {
      const std::vector<Launch> rotation = candidate.rotation(copies);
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
