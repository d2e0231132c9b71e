#include "bench/runner/figures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/device/peak_rate.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {
namespace {

void note_if_over(Row& row, double rate, double limit, const char* unit) {
  if (limit <= 0 || rate <= limit) return;
  row.verdict.notes.push_back(
      fmt::format("{:.0f} {} is over the hardware's limit of {:.0f}: part of the work was cached or left out",
                  rate, unit, limit));
}

}  // namespace

void add_figures(Row& row, const Samples& samples, const Work& work, bool from_memory, const Gpu& gpu) {
  const MedianEstimate time = estimate_median(samples.launch_us);
  row.time_us = TimeUs{time.median, time.low, time.high, samples.launch_us};
  if (!samples.sm_clock_mhz.empty()) row.sm_clock_mhz = median(samples.sm_clock_mhz);

  const double tflops = work.flop / time.median / 1e6;
  const double gbps = work.bytes / time.median / 1e3;
  if (work.flop > 0) row.tflops = tflops;
  row.gbps = gbps;
  note_if_over(row, tflops, peak_fp8_tflops(gpu.info.sm, gpu.info.sm_count, gpu.max_sm_clock_mhz), "TFLOPS");
  if (from_memory) note_if_over(row, gbps, gpu.limits.peak_memory_gbps, "GB/s");

  const std::optional<Ceilings>& ceilings = gpu.info.ceilings;
  if (work.fp8 && ceilings && ceilings->fp8_tflops > 0 && ceilings->memory_gbps > 0) {
    row.roofline_share = std::max(tflops / ceilings->fp8_tflops, gbps / ceilings->memory_gbps);
  }
}

void add_speedup(Row& row, const Samples& samples, const Samples& baseline) {
  const MedianEstimate speedup = paired_ratio(baseline.launch_us, samples.launch_us);
  row.speedup = speedup.median;
  row.speedup_low = speedup.low;
  row.speedup_high = speedup.high;
}

void add_alone_figures(Row& row, const Samples& samples, const Samples* baseline) {
  const MedianEstimate time = estimate_median(samples.launch_us);
  row.time_alone_us = TimeUs{time.median, time.low, time.high, samples.launch_us};
  if (baseline == nullptr) return;
  const MedianEstimate speedup = paired_ratio(baseline->launch_us, samples.launch_us);
  row.speedup_alone = speedup.median;
  row.speedup_alone_low = speedup.low;
  row.speedup_alone_high = speedup.high;
}

std::vector<StepTime> shares_of(double whole_us, std::vector<StepTime> steps) {
  const double last_us = steps.back().time_us;
  double end_us = whole_us;
  for (std::size_t index = steps.size(); index-- > 0;) {
    const double begin_us = index == 0 ? 0 : std::min(steps[index - 1].time_us / last_us * whole_us, end_us);
    steps[index].time_us = end_us - begin_us;
    end_us = begin_us;
  }
  return steps;
}

}  // namespace fp8bench
