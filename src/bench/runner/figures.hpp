// From timing samples to a row's figures. Nothing here needs a GPU.
#pragma once

#include "bench/device/device.hpp"
#include "bench/runner/sampling.hpp"
#include "ops/step.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

// Sets the time, the clock, the rates and the roofline share, and notes a rate that the hardware cannot
// reach. `from_memory` says that the tensors did not come from the cache.
void add_figures(Row& row, const Samples& samples, const Work& work, bool from_memory, const Gpu& gpu);

void add_speedup(Row& row, const Samples& samples, const Samples& baseline);

// `baseline` may be null.
void add_alone_figures(Row& row, const Samples& samples, const Samples* baseline);

// Each of `steps` comes with the time up to its end, and gets its own share of `whole_us`. Where noise puts
// an end after a later one, the step between them gets none.
std::vector<StepTime> shares_of(double whole_us, std::vector<StepTime> steps);

}  // namespace fp8bench
