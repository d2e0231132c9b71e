#include "bench/runner/cuda/step_times.hpp"

#include <utility>

#include "base/text/text.hpp"
#include "bench/runner/figures.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {

std::vector<StepTime> time_steps(const LaunchSequence& sequence, const Timed& whole, const CaseMemory& memory,
                                 CacheState cache, const Instruments& instruments) {
  constexpr int kRounds = 5;
  std::vector<StepTime> steps;
  std::vector<Replay> beginnings;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < sequence.steps.size(); ++index) {
    names.push_back(sequence.steps[index]->facts().kernel);
    if (sequence.offers[index].is_deferred) continue;
    steps.push_back({names.size() == sequence.steps.size() ? "all steps" : joined(names, " + ")});
    names.clear();
    if (index + 1 == sequence.steps.size()) break;
    instruments.now_running(sequence.kernel);
    beginnings.push_back(instruments.timer.record(
        sequence.kernel, sequence.rotation(memory, memory.layout().copies, index + 1), whole.replay.launches,
        /*apart=*/true));
  }
  if (!beginnings.empty()) {
    std::vector<const Replay*> replays;
    replays.reserve(steps.size());
    for (const Replay& beginning : beginnings) replays.push_back(&beginning);
    replays.push_back(&whole.replay);
    const std::vector<Samples> samples = instruments.timer.race(
        replays, cache == CacheState::cold ? Displace::before_each : Displace::never,
        [](int rounds, const std::vector<Samples>& /*so_far*/) { return rounds < kRounds; },
        instruments.now_running);
    for (std::size_t index = 0; index < steps.size(); ++index)
      steps[index].time_us = median(samples[index].launch_us);
  }
  return shares_of(median(whole.samples.launch_us), std::move(steps));
}

}  // namespace fp8bench
