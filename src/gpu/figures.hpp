// From timing samples to a row's figures. Nothing here needs a GPU.
#pragma once

#include "core/case.hpp"
#include "gpu/device.hpp"
#include "gpu/sampling.hpp"
#include "record/record.hpp"

namespace fp8bench {

// What one launch must do.
struct Work {
  double flop = 0;
  double bytes = 0;
  bool fp8 = true;          // the ceiling of the tensor cores is measured for FP8 only
  bool from_memory = true;  // rather than from the cache
};

Work work_of(const Case& spec, bool half_operands, bool from_memory);

// Sets the time, the clock, the rates and the roofline share, and notes a rate that the hardware cannot
// reach.
void add_figures(Row& row, const Samples& samples, const Work& work, const Gpu& gpu);

void add_speedup(Row& row, const Samples& samples, const Samples& baseline);

// `baseline` may be null.
void add_alone_figures(Row& row, const Samples& samples, const Samples* baseline);

}  // namespace fp8bench
