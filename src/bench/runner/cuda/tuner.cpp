#include "bench/runner/cuda/tuner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace fp8bench {
namespace {

constexpr double kRoughGraphUs = 120;
constexpr int kMostRoughLaunches = 16;
constexpr double kTuningGraphUs = 300;
constexpr int kScreeningRounds = 3;  // so that one disturbed sample decides nothing
// A wrong pick would flatter every other contender, so the close leaders get more samples.
constexpr int kFinalRounds = 8;

// What `work` returns, or `otherwise` if it throws and leaves the GPU usable.
template <class Result, class Task>
Result unless_refused(Result otherwise, const Task& work) {
  try {
    return work();
  } catch (const CudaError& error) {
    rethrow_if_fault(error);
    return otherwise;
  }
}

}  // namespace

bool GpuTuner::is_right(const StepOffer& offer) {
  return unless_refused(false, [&] { return checker_.passes(with(offer)); });
}

bool GpuTuner::stays_right(const StepOffer& offer) {
  const Replay replay =
      record(offer, launches_for(offer, kGraphUs, memory_.layout().copies), /*from_first_step=*/true);
  return replay.graph &&
         unless_refused(false, [&] { return checker_.check_replay(with(offer), replay.launch()).passed(); });
}

std::vector<double> GpuTuner::rough_times(const std::vector<StepOffer>& offers, const StepOffer& reference) {
  std::vector<double> times(offers.size(), std::numeric_limits<double>::infinity());
  if (rough_launches_ == 0)
    rough_launches_ = std::min(launches_for(reference, kRoughGraphUs, 1), kMostRoughLaunches);
  const Replay unit = record(reference, rough_launches_);
  if (!unit.graph) return times;
  std::vector<Replay> replays(offers.size());
  std::vector<const Replay*> field{&unit};
  for (std::size_t index = 0; index < offers.size(); ++index) {
    replays[index] = record(offers[index], rough_launches_);
    if (replays[index].graph) field.push_back(&replays[index]);
  }
  field.push_back(&unit);
  const Displace displace = cache_ == CacheState::cold ? Displace::before_each : Displace::never;
  const auto one_round = [](int rounds, const std::vector<Samples>&) { return rounds == 0; };
  const std::vector<Samples> samples = unless_refused(std::vector<Samples>{}, [&] {
    return instruments_.timer.race(field, displace, one_round, instruments_.now_running);
  });
  gpu_s_ += total_s(samples);
  for (std::size_t place = 1; place + 1 < samples.size(); ++place) {
    times[field[place] - replays.data()] =
        samples[place].total_s / std::min(samples.front().total_s, samples.back().total_s);
  }
  return times;
}

std::vector<StepOffer> GpuTuner::ranked(const std::vector<StepOffer>& offers) {
  std::vector<Replay> replays(offers.size());
  std::vector<const Replay*> field;
  int launches = 0;  // with equally many, a graph's own cost weighs the same on every offer
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (launches == 0) launches = launches_for(offers[index], kTuningGraphUs, memory_.layout().copies);
    replays[index] = record(offers[index], launches);
    if (replays[index].graph) field.push_back(&replays[index]);
  }
  // Sorts the first `count` by a race among them.
  const auto sort_first = [&](std::size_t count, int rounds) {
    const std::vector racing(field.begin(), field.begin() + static_cast<std::ptrdiff_t>(count));
    const std::vector<Samples> samples = instruments_.timer.race(racing, rounds);
    const std::vector<std::size_t> order = fastest_first(samples);
    std::transform(order.begin(), order.end(), field.begin(),
                   [&](std::size_t place) { return racing[place]; });
    return count_close_leaders(samples);
  };
  const std::size_t leaders = field.size() > 1 ? sort_first(field.size(), kScreeningRounds) : 0;
  if (leaders > 1) sort_first(leaders, kFinalRounds);

  std::vector<StepOffer> sorted(field.size());
  std::transform(field.begin(), field.end(), sorted.begin(),
                 [&](const Replay* replay) { return offers[replay - replays.data()]; });
  return sorted;
}

LaunchSequence GpuTuner::with(const StepOffer& offer) const {
  LaunchSequence sequence = before_;
  sequence.add(step_, offer);
  return sequence;
}

LaunchSequence GpuTuner::timed_part(const StepOffer& offer) {
  if (before_.steps.size() < 2) return with(offer);
  if (!std::exchange(has_earlier_results_, true)) {
    for (const Launch& launch : before_.rotation(memory_, memory_.layout().copies))
      launch(instruments_.timer.stream());
    cuda_check(cudaDeviceSynchronize(), "running a kernel");
  }
  LaunchSequence sequence{before_.kernel};
  sequence.add(before_.steps.back(), before_.offers.back());
  sequence.add(step_, offer);
  return sequence;
}

Replay GpuTuner::record(const StepOffer& offer, int launches, bool from_first_step) {
  if (launches == 0) return {};
  instruments_.now_running(before_.kernel);
  return unless_refused(Replay{}, [&] {
    const int copies = std::min(memory_.layout().copies, launches);
    const LaunchSequence sequence = from_first_step ? with(offer) : timed_part(offer);
    return instruments_.timer.record(before_.kernel, sequence.rotation(memory_, copies), launches);
  });
}

int GpuTuner::launches_for(const StepOffer& offer, double target_us, int unit) {
  const Replay replay = record(offer, unit);
  if (!replay.graph) return 0;
  return launches_to_fill(target_us, unit, 1e6 * instruments_.timer.race({&replay}, 1).front().total_s, unit);
}

}  // namespace fp8bench
