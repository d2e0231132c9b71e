// All that a worker does with its GPU.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// Tells the parent all that is known so far, and that the worker is alive.
using Publish = std::function<void()>;

struct TestSettings {
  double duration_s = 0;
  std::int64_t seed = 0;
  double memory_share = 0;  // of the free memory
  Injection injection;
};

// Adds its findings to `record`, and publishes after each step and each second of the burn. Throws CudaError
// after a fault, and CannotRun where the card is not to blame.
void examine_gpu(GpuRecord& record, const TestSettings& settings, const Publish& publish);

// Copies from each GPU that finished to each other one, and adds the findings to their links.
void copy_between_gpus(std::vector<GpuRecord>& gpus, std::int64_t seed);

}  // namespace fp8bench::bringup
