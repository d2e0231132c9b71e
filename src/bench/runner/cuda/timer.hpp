// Times CUDA graphs between events, and reads the SM clock that each ran at.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "bench/device/cuda/probes.hpp"
#include "bench/device/cuda/resources.hpp"
#include "bench/runner/runner.hpp"
#include "bench/runner/sampling.hpp"

namespace fp8bench {

// A graph of back-to-back launches. One replay of it is one sample.
struct Replay {
  std::string kernel;            // who is to blame for a fault in it
  std::vector<Launch> rotation;  // the closures may own what the graph uses
  Graph graph;
  int launches = 0;
  bool was_parted = false;  // as in Recorded

  // It does not own the graph.
  [[nodiscard]] Launch launch() const;
};

// When other data is read, to displace what is in L2.
enum class Displace : std::uint8_t { never, at_first, before_each };

class Timer {
 public:
  // Asked before each round, with the rounds begun so far and the samples that have come in.
  using AnotherRound = std::function<bool(int rounds, const std::vector<Samples>& samples)>;

  explicit Timer(const DeviceLimits& device);

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  // `rotation` has a launch for each copy of the operands, and the graph goes round it. With `apart`, no
  // launch overlaps the one before it.
  [[nodiscard]] Replay record(const std::string& kernel, const std::vector<Launch>& rotation, int launches,
                              bool apart = false) const;
  // As record(), with enough whole turns to last about `target_us`.
  Replay record_for(const std::string& kernel, const std::vector<Launch>& rotation, double target_us);

  // Replays each graph once a round, in balanced order. The host stays a few samples ahead of the GPU, so no
  // sample includes a wait for its own launch.
  std::vector<Samples> race(const std::vector<const Replay*>& replays, Displace displace,
                            const AnotherRound& another_round, const NowRunning& now_running);
  // For graphs of one contender, whom the caller has named.
  std::vector<Samples> race(const std::vector<const Replay*>& replays, int rounds);
  // The time of the very next replay, from a cold cache.
  double first_replay_us(const Replay& replay);

 private:
  static constexpr std::size_t kSamplesInFlight = 4;

  struct Slot {
    Event start = make_event();
    Event stop = make_event();
    Event done = make_event();
  };

  void displace_cache();
  void enqueue_sample(const Replay& replay, std::size_t slot);
  void collect_sample(const Replay& replay, std::size_t slot, Samples& samples);
  [[nodiscard]] ClockStamp* stamps(std::size_t slot) const;

  int sm_count_;
  DeviceBuffer ballast_;  // larger than L2
  Stream stream_ = make_stream();
  std::array<Slot, kSamplesInFlight> slots_;
  Owned<void*, cudaFreeHost> stamps_;  // two for each slot, in host memory that the GPU writes
};

}  // namespace fp8bench
