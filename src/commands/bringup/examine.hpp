// All that a worker does with its GPU.
#pragma once

#include <functional>
#include <optional>

#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// Tells the parent all that is known so far, and that the worker is alive.
using Publish = std::function<void()>;

// Adds its findings to `record`, and publishes after each step and each second of the burn. Throws CudaError
// after a fault, and CannotRun where the card is not to blame.
void examine_gpu(GpuRecord& record, double duration_s, std::optional<int> injected_sm,
                 const Publish& publish);

}  // namespace fp8bench::bringup
