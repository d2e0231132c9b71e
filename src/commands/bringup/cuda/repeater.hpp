// Repeats work whose results have passed, and compares every bit of every pass with those.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bench/device/cuda/resources.hpp"
#include "bench/runner/runner.hpp"

namespace fp8bench::bringup {

class Repeater {
 public:
  static constexpr int kPassesInBatch = 8;

  Repeater(const PassedWork& work, const DeviceLimits& device, std::optional<int> injected_sm);

  // Runs at least one batch, and returns how many passes that made.
  std::int64_t run(double seconds);

  // Of 16 bytes each, since the last call.
  std::int64_t take_mismatches();

  // Whether a batch is wrong while the marked SMs are kept out of it. False if it could not run so.
  bool is_wrong_without(const std::vector<bool>& held);

 private:
  // Made once, since a trace has little time and the driver may take longer to allocate than a batch to run.
  struct Hold {
    Owned<void*, cudaFreeHost> signals;
    DeviceBuffer counters;
    Stream stream;
  };

  static Hold make_hold();
  void enqueue_batch();

  DeviceLimits device_;
  std::vector<DeviceBuffer> expected_;
  DeviceBuffer mismatches_{sizeof(unsigned long long)};
  Stream stream_ = make_stream();
  Graph batch_;
  std::optional<Hold> hold_;
};

}  // namespace fp8bench::bringup
