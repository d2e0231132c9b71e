#include "commands/bringup/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <memory>
#include <utility>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/worker/signals.hpp"
#include "base/worker/worker.hpp"
#include "commands/bringup/json.hpp"

namespace fp8bench::bringup {
namespace {

using Kind = WorkerEvent::Kind;

constexpr double kAfterFaultLimitS = 3;

GpuRecord record_of(const Gpu& gpu) {
  return {.inventory = {.index = gpu.index,
                        .name = gpu.info.name,
                        .uuid = gpu.info.uuid,
                        .pci_address = gpu.pci_address,
                        .sm = gpu.info.sm,
                        .sm_count = gpu.info.sm_count,
                        .memory_bytes = gpu.memory_bytes,
                        .driver = gpu.info.driver,
                        .power_limit_w = gpu.info.power_limit_w,
                        .max_sm_clock_mhz = gpu.max_sm_clock_mhz,
                        .peak_memory_gbps = std::round(gpu.reported_memory_gbps)}};
}

// A message is the whole record, but of the series only what is new, so its size does not grow with the run.
void send_news(Channel& channel, GpuRecord& gpu) {
  channel.send(to_json(gpu));
  gpu.series = {};
}

void take_news(const std::string& message, GpuRecord& gpu) {
  GpuRecord news = gpu_from_json(message);
  for (const auto list : kSeriesLists) {
    std::vector<double>& known = gpu.series.*list;
    known.insert(known.end(), (news.series.*list).begin(), (news.series.*list).end());
  }
  news.series = std::move(gpu.series);
  news.worker_pid = gpu.worker_pid;
  gpu = std::move(news);
}

class Supervisor {
 public:
  Supervisor(std::vector<GpuRecord>& gpus, const Supervision& supervision)
      : gpus_(gpus), supervision_(supervision) {
    for (GpuRecord& gpu : gpus) {
      workers_.push_back(start_examining(gpu));
      gpu.worker_pid = workers_.back()->pid();
    }
  }

  void run() {
    while (true) {
      std::vector<Worker*> workers;
      workers.reserve(workers_.size());
      for (const std::unique_ptr<Worker>& worker : workers_) workers.push_back(worker.get());
      if (std::none_of(workers.begin(), workers.end(), std::mem_fn(&Worker::running))) return;
      const WorkerEvent event = next_event(workers, time_left_s());
      if (event.kind == Kind::interrupted) return;
      if (event.kind == Kind::idle) return pass_deadline();
      handle(event);
      supervision_.on_news();
    }
  }

 private:
  static bool is_starting(const GpuRecord& gpu) {
    return gpu.ending == Ending::unfinished && gpu.stage == kStartUp;
  }

  [[nodiscard]] double patience_s(const GpuRecord& gpu) const {
    return std::max(supervision_.watchdog_s, is_starting(gpu) ? supervision_.start_up_s : 0);
  }

  double time_left_s() {
    if (std::ranges::any_of(gpus_, is_starting)) return kNoTimeLimit;
    deadline_s_ = std::min(deadline_s_, steady_seconds() + supervision_.time_limit_s);
    return deadline_s_ - steady_seconds();
  }

  // In a worker, `gpu` is that process's own copy.
  std::unique_ptr<Worker> start_examining(GpuRecord& gpu) const {
    const auto body = [&](Channel& channel) {
      try {
        supervision_.examine(gpu, [&] { send_news(channel, gpu); });
        gpu.ending = Ending::finished;
      } catch (const CannotRun& error) {
        gpu.ending = Ending::cannot_run;
        gpu.ending_detail = error.what();
      }
      send_news(channel, gpu);
    };
    return std::make_unique<Worker>(body, patience_s(gpu));
  }

  std::unique_ptr<Worker> start_after_fault(GpuRecord& gpu) const {
    const auto body = [&](Channel& channel) {
      gpu.series = {};
      supervision_.after_fault(gpu);
      send_news(channel, gpu);
    };
    return std::make_unique<Worker>(body, std::min(kAfterFaultLimitS, supervision_.watchdog_s));
  }

  void handle(const WorkerEvent& event) {
    GpuRecord& gpu = gpus_[event.worker];
    if (event.kind == Kind::message) {
      take_news(event.text, gpu);
      workers_[event.worker]->set_time_limit(patience_s(gpu));
    } else if (gpu.ending == Ending::unfinished) {
      gpu.ending = event.kind == Kind::timed_out ? Ending::hung
                   : event.kind == Kind::died    ? Ending::crashed
                                                 : Ending::error;
      gpu.ending_detail = event.text;
      workers_[event.worker] = start_after_fault(gpu);
    }
  }

  void pass_deadline() {
    // All at once, since each takes a while to let go of its GPU.
    for (const std::unique_ptr<Worker>& worker : workers_) {
      if (worker->running()) kill(worker->pid(), SIGKILL);
    }
    for (GpuRecord& gpu : gpus_) {
      if (gpu.ending != Ending::unfinished) continue;
      gpu.ending = Ending::hung;
      gpu.ending_detail = "the worker process had not finished when the time for the whole test ran out";
    }
  }

  std::vector<GpuRecord>& gpus_;
  const Supervision& supervision_;
  std::vector<std::unique_ptr<Worker>> workers_;
  double deadline_s_ = kNoTimeLimit;
};

}  // namespace

std::int64_t workers_on(const GpuRecord& gpu, const NodeReport& report) {
  return std::ranges::count(report.gpus, gpu.inventory.index,
                            [](const GpuRecord& other) { return other.inventory.index; });
}

void choose_gpus(const GpuList& list, const std::vector<std::string>& selectors, NodeReport& report) {
  std::vector<std::string> usable;
  for (const Gpu& gpu : list.gpus) {
    if (gpu.has_fp8()) {
      usable.push_back(std::to_string(gpu.index));
    } else if (selectors.empty()) {
      report.unusable_gpus.push_back(fmt::format("GPU {} ({})", gpu.index, gpu.info.name));
    }
  }
  report.usable_gpus = static_cast<int>(usable.size());
  if (usable.empty()) usable = {"auto"};  // which find_gpu() refuses, with the cause
  try {
    for (const std::string& selector : selectors.empty() ? usable : selectors) {
      report.gpus.push_back(record_of(find_gpu(list, selector)));
    }
  } catch (const CannotRun& error) {
    report.gpus.clear();
    report.why_no_gpu = error.what();
  }
  for (GpuRecord& gpu : report.gpus) gpu.shared = workers_on(gpu, report) > 1;
}

void discover_gpus(const std::vector<std::string>& selectors, double time_limit_s, NodeReport& report) {
  const auto discover = [&] {
    choose_gpus(list_gpus(), selectors, report);
    return to_json(report);
  };
  try {
    report = node_from_json(call_in_worker(discover, time_limit_s), "the list of GPUs");
  } catch (const CannotRun& error) {
    report.why_no_gpu = fmt::format("no usable GPU: while looking for one, {}", error.what());
    if (caught_signal() == 0) report.usable_gpus = 0;
  }
}

void supervise(std::vector<GpuRecord>& gpus, const Supervision& supervision) {
  Supervisor(gpus, supervision).run();
}

void supervise_peer_copies(NodeReport& report, double time_limit_s) {
  if (std::ranges::count(report.gpus, Ending::finished, &GpuRecord::ending) < 2) return;
  const auto copy = [&] {
    copy_between_gpus(report.gpus, report.seed.value_or(0));
    return to_json(report);
  };
  try {
    report = node_from_json(call_in_worker(copy, time_limit_s), "the copies between GPUs");
  } catch (const CannotRun& error) {
    if (caught_signal() == 0) report.peer_copy_failure = error.what();
  }
}

}  // namespace fp8bench::bringup
