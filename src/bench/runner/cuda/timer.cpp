#include "bench/runner/cuda/timer.hpp"

#include <deque>

namespace fp8bench {

Launch Replay::launch() const {
  return [replayed = graph.get()](cudaStream_t stream) {
    cuda_check(cudaGraphLaunch(replayed, stream), "launching a graph");
  };
}

Timer::Timer(const DeviceLimits& device)
    : sm_count_(device.sm_count), ballast_(round_up(2 * device.l2_bytes, 16)) {
  cuda_check(cudaMemset(ballast_.data(), 0, ballast_.bytes()), "filling GPU memory");
  void* memory = nullptr;
  cuda_check(cudaMallocHost(&memory, 2 * kSamplesInFlight * sizeof(ClockStamp)), "allocating pinned memory");
  stamps_.reset(memory);
}

Replay Timer::record(const std::string& kernel, const std::vector<Launch>& rotation, int launches,
                     bool apart) const {
  std::vector<Launch> all(launches);
  for (int index = 0; index < launches; ++index) all[index] = std::cref(rotation[index % rotation.size()]);
  Recorded recorded = capture_graph(all, apart, stream());
  return {kernel, rotation, std::move(recorded.graph), launches, recorded.was_parted};
}

Replay Timer::record_for(const std::string& kernel, const std::vector<Launch>& rotation, double target_us) {
  const int copies = static_cast<int>(rotation.size());
  for (int launches = copies;;) {
    Replay replay = record(kernel, rotation, launches);
    const double measured_us = 1e6 * race({&replay}, 1).front().total_s;
    launches = launches_to_fill(target_us, launches, measured_us, copies);
    if (launches == replay.launches) return replay;
  }
}

std::vector<Samples> Timer::race(const std::vector<const Replay*>& replays, Displace displace,
                                 const AnotherRound& another_round, const NowRunning& now_running) {
  std::vector<Samples> samples(replays.size());
  if (replays.empty()) return samples;
  std::deque<int> in_flight;  // contenders, oldest first
  std::size_t collected = 0;
  // Whatever is oldest in flight is what the GPU is running.
  const auto collect_oldest = [&] {
    const int contender = in_flight.front();
    collect_sample(*replays[contender], collected++ % kSamplesInFlight, samples[contender]);
    in_flight.pop_front();
    if (!in_flight.empty()) now_running(replays[in_flight.front()]->kernel);
  };

  if (displace != Displace::never) displace_cache();
  // This replay is not timed. It lets the host get ahead.
  now_running(replays.front()->kernel);
  cuda_check(cudaGraphLaunch(replays.front()->graph.get(), stream()), "launching a graph");
  for (int round = 0; another_round(round, samples); ++round) {
    for (const int contender : balanced_order(static_cast<int>(replays.size()), round)) {
      if (in_flight.size() == kSamplesInFlight) collect_oldest();
      if (displace == Displace::before_each) displace_cache();
      enqueue_sample(*replays[contender], (collected + in_flight.size()) % kSamplesInFlight);
      in_flight.push_back(contender);
    }
  }
  while (!in_flight.empty()) collect_oldest();
  return samples;
}

std::vector<Samples> Timer::race(const std::vector<const Replay*>& replays, int rounds) {
  return race(
      replays, Displace::never, [=](int begun, const std::vector<Samples>&) { return begun < rounds; },
      [](const std::string&) {});
}

double Timer::first_replay_us(const Replay& replay) {
  for (int pass = 0; pass < 8; ++pass) displace_cache();  // the later ones let the host get ahead
  enqueue_sample(replay, 0);
  Samples samples;
  collect_sample(replay, 0, samples);
  return 1e6 * samples.total_s;
}

ClockStamp* Timer::stamps(std::size_t slot) const {
  return static_cast<ClockStamp*>(stamps_.get()) + 2 * slot;
}

// Rotating is not enough. A kernel that loads with an evict-first hint displaces nothing, so it would keep
// finding in L2 what its rival, or its own last replay, had left there.
void Timer::displace_cache() {
  // The digest goes into the last word, and is never looked at.
  const auto bytes = static_cast<int64_t>(ballast_.bytes()) - 16;
  add_row_digests(ballast_.data(), {0, 1, bytes, bytes},
                  reinterpret_cast<std::uint64_t*>(ballast_.data() + bytes), stream());
}

void Timer::enqueue_sample(const Replay& replay, std::size_t slot) {
  ClockStamp* clock = stamps(slot);
  clock[0] = clock[1] = {};
  stamp_clock(&clock[0], sm_count_, stream());
  cuda_check(cudaEventRecord(slots_[slot].start.get(), stream()), "starting a sample");
  cuda_check(cudaGraphLaunch(replay.graph.get(), stream()), "launching a graph");
  cuda_check(cudaEventRecord(slots_[slot].stop.get(), stream()), "ending a sample");
  stamp_clock(&clock[1], sm_count_, stream());
  cuda_check(cudaEventRecord(slots_[slot].done.get(), stream()), "ending a sample");
}

void Timer::collect_sample(const Replay& replay, std::size_t slot, Samples& samples) {
  cuda_check(cudaEventSynchronize(slots_[slot].done.get()), "timing a kernel");
  const double seconds = seconds_between(slots_[slot].start, slots_[slot].stop, "reading a sample");
  samples.launch_us.push_back(1e6 * seconds / replay.launches);
  samples.total_s += seconds;

  const ClockStamp before = stamps(slot)[0];
  const ClockStamp after = stamps(slot)[1];
  if (before.ns != 0 && after.ns > before.ns && after.cycles > before.cycles) {
    samples.sm_clock_mhz.push_back(1e3 * static_cast<double>(after.cycles - before.cycles) /
                                   static_cast<double>(after.ns - before.ns));
  }
}

}  // namespace fp8bench
