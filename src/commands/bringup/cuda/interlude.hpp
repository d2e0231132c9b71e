// Runs the other loads. Each is judged by the model once, and then repeated.
#pragma once

#include <memory>

#include "bench/device/nvml.hpp"
#include "bench/runner/runner.hpp"
#include "commands/bringup/examine.hpp"
#include "commands/bringup/other_loads.hpp"

namespace fp8bench::bringup {

class Interludes {
 public:
  // It keeps the references.
  Interludes(const Gpu& gpu, const NvmlDevice& nvml, std::optional<int> injected_sm);

  // Adds to `record.loads`, and publishes before each load.
  void run(double seconds, std::int64_t seed, GpuRecord& record, const Publish& publish);

 private:
  void repeat(const PassedWork& work, const OtherLoad& load, double seconds, LoadResult& result) const;

  const Gpu& gpu_;
  const NvmlDevice& nvml_;
  std::optional<int> injected_sm_;
  std::function<void(const PassedWork&)> on_passed_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace fp8bench::bringup
