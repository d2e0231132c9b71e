// The parent's side of a bring-up. It leaves CUDA and NVML to workers, so no card can hang it.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "bench/device/device.hpp"
#include "commands/bringup/examine.hpp"
#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// Fills in the report's GPUs, or why there is none. `selectors` are as find_gpu() takes them, and may repeat;
// without any, every GPU with FP8 is taken.
void choose_gpus(const GpuList& list, const std::vector<std::string>& selectors, NodeReport& report);

// A card that was selected several times has as many workers.
std::int64_t workers_on(const GpuRecord& gpu, const NodeReport& report);

// Runs choose_gpus() on the GPUs of this machine, in a worker.
void discover_gpus(const std::vector<std::string>& selectors, double time_limit_s, NodeReport& report);

struct Supervision {
  // Both run in workers. `after_fault` gets a new one once `examine` has failed, crashed or hung.
  std::function<void(GpuRecord&, const Publish&)> examine;
  std::function<void(GpuRecord&)> after_fault;
  double watchdog_s = 0;  // the longest that a worker may be silent
  double start_up_s = 0;  // or at least this, until its stage is no longer kStartUp
  double time_limit_s = std::numeric_limits<double>::infinity();  // from when the last one has started up
  std::function<void()> on_news;
};

// Examines all GPUs at once, keeping their records up to date. Returns when all have ended, or at a signal.
void supervise(std::vector<GpuRecord>& gpus, const Supervision& supervision);

// Runs copy_between_gpus() in a worker, where there are two GPUs for it.
void supervise_peer_copies(NodeReport& report, double time_limit_s);

}  // namespace fp8bench::bringup
