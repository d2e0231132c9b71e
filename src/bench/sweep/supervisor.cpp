#include "bench/sweep/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/worker/signals.hpp"
#include "base/worker/worker.hpp"
#include "bench/sweep/activity.hpp"
#include "config/describe.hpp"
#include "formats/weights/real_verdict.hpp"
#include "report/record/groups.hpp"
#include "report/record/json_fields.hpp"

namespace fp8bench {
namespace {

using Kind = WorkerEvent::Kind;

constexpr double kTickS = 0.25;

class Supervisor {
 public:
  Supervisor(const std::vector<const Case*>& cases, const Bench& bench, const SweepListener& listener)
      : cases_(cases), bench_(bench), listener_(listener) {}

  void run() {
    if (WithoutWorkers::exists()) return run_here();
    while (next_ < cases_.size() && caught_signal() == 0) use_one_worker();
  }

 private:
  static std::vector<Row> rows_of(const Case& spec, Runner& runner, const NowRunning& now_running,
                                  const std::vector<std::string>& left_out) {
    std::vector<Row> rows = runner.run(spec, now_running, left_out);
    for (Row& row : rows) qualify_for_real_data(row.verdict, spec);
    return rows;
  }

  void run_here() {
    struct Stopped {};  // no std::exception, which would cost only a row
    const std::unique_ptr<Runner> runner = bench_.make_runner();
    std::string running;
    double ticked_s = steady_seconds();
    const NowRunning now_running = [&](const std::string& kernel) {
      if (caught_signal() != 0) throw Stopped();
      running = kernel;
      if (kernel.empty() || steady_seconds() - ticked_s < kTickS) return;
      listener_.tick(kernel);
      ticked_s = steady_seconds();
    };
    listener_.tick("");
    while (next_ < cases_.size() && caught_signal() == 0) {
      try {
        finish_case(rows_of(*cases_[next_], *runner, now_running, {}));
      } catch (const Stopped&) {
        return;
      } catch (const CudaError& error) {
        const std::vector<std::string> kernels = remaining_kernels();
        const bool to_blame = std::ranges::count(kernels, running) > 0;
        record_errors(to_blame ? std::vector{running} : kernels, error.what());
        give_up(fmt::format("after a fault{}, this process cannot use the GPU again: {}",
                            to_blame ? " of " + running : "", error.what()));
      } catch (const std::exception& error) {
        record_errors(remaining_kernels(), error.what());
        finish_case({});
      }
    }
  }

  // In the worker: an empty message once it is ready, then one for each case.
  void work(Channel& channel, Activity& activity) const {
    const std::unique_ptr<Runner> runner = bench_.make_runner();
    const NowRunning now_running = [&](const std::string& kernel) { activity.now_running(kernel); };
    std::vector<std::string> left_out = ruled_out();
    channel.send("");
    for (std::size_t index = next_; index < cases_.size(); ++index) {
      activity.begin_case();
      const std::vector<Row> rows =
          rows_of(*cases_[index], *runner, now_running, std::exchange(left_out, {}));
      activity.now_running("");
      channel.send(json_text(json_of(rows)));
    }
  }

  void use_one_worker() {
    Activity activity;
    Worker worker([&](Channel& channel) { work(channel, activity); }, kStartLimitS);
    WorkerEvent event = wait_for(worker, activity, kStartLimitS);
    if (event.kind == Kind::interrupted) return;
    if (event.kind != Kind::message) give_up("cannot use the device: " + event.text);
    while (next_ < cases_.size()) {
      const double limit_s = bench_.time_limit_s(*cases_[next_]);
      const double began_s = steady_seconds();
      worker.set_time_limit(limit_s);
      event = wait_for(worker, activity, limit_s);
      if (event.kind == Kind::interrupted) return;
      // The worker may have been killed for the last case's limit, just as it finished that case.
      if (event.kind == Kind::timed_out && steady_seconds() - began_s < limit_s) return;
      if (event.kind != Kind::message) return record_fault(event, activity, limit_s);
      finish_case(from_json_text<std::vector<Row>>(event.text));
    }
    worker.set_time_limit(kStartLimitS);
    wait_for(worker, activity, kStartLimitS);  // a profiler writes its data as the worker ends
  }

  // A case may have any number of variants, so each turn of one has the whole limit.
  WorkerEvent wait_for(Worker& worker, const Activity& activity, double limit_s) const {
    for (std::size_t turns = 0;;) {
      WorkerEvent event = next_event({&worker}, kTickS);
      if (event.kind != Kind::idle) return event;
      if (const std::size_t now = activity.variant_turns(); std::exchange(turns, now) != now)
        worker.set_time_limit(limit_s);
      listener_.tick(activity.kernel());
    }
  }

  // The fault that took the device along is the row that most needs reporting.
  [[noreturn]] void give_up(const std::string& reason) {
    if (!errors_.empty()) {
      record_errors(remaining_kernels(), reason);
      finish_case({});
    }
    throw CannotRun(reason);
  }

  void record_fault(const WorkerEvent& event, const Activity& activity, double limit_s) {
    if (activity.kernel() == kSearching && !std::exchange(search_failed_, true)) return;
    const bool timed_out = event.kind == Kind::timed_out;
    const std::string reason =
        timed_out ? fmt::format("timed out: {} (see --case-timeout)", event.text) : event.text;
    const std::vector<std::string> remaining = remaining_kernels();
    // A case that is merely long runs out of time during some kernel's turn, through no fault of that kernel.
    const bool to_blame = std::count(remaining.begin(), remaining.end(), activity.kernel()) != 0 &&
                          (!timed_out || activity.kernel_time_s() > limit_s / 2);
    const std::vector<std::string> blamed = to_blame ? std::vector{activity.kernel()} : remaining;
    record_errors(blamed, reason);
    if (blamed.size() == remaining.size()) finish_case({});
  }

  void record_errors(const std::vector<std::string>& kernels, const std::string& reason) {
    for (const std::string& kernel : kernels) {
      errors_.push_back(row_without_result(*cases_[next_], kernel, Status::error, reason));
    }
  }

  void finish_case(std::vector<Row> rows) {
    if (!errors_.empty()) {
      rows.insert(rows.end(), errors_.begin(), errors_.end());
      errors_.clear();
      const std::vector<std::string> order = bench_.kernels_of(*cases_[next_]);
      const auto place = [&](const Row& row) { return std::find(order.begin(), order.end(), row.kernel); };
      std::sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) { return place(a) < place(b); });
    }
    ++next_;
    search_failed_ = false;
    mark_winners(rows);
    listener_.case_done(std::move(rows));
    listener_.tick("");
  }

  [[nodiscard]] std::vector<std::string> ruled_out() const {
    std::vector<std::string> kernels;
    kernels.reserve(errors_.size());
    for (const Row& row : errors_) kernels.push_back(row.kernel);
    if (search_failed_) kernels.emplace_back(kSearching);
    return kernels;
  }

  [[nodiscard]] std::vector<std::string> remaining_kernels() const {
    std::vector<std::string> kernels = bench_.kernels_of(*cases_[next_]);
    for (const Row& row : errors_) std::erase(kernels, row.kernel);
    return kernels;
  }

  const std::vector<const Case*>& cases_;
  const Bench& bench_;
  const SweepListener& listener_;
  std::size_t next_ = 0;
  std::vector<Row> errors_;     // of the next case, from earlier attempts at it
  bool search_failed_ = false;  // likewise
};

}  // namespace

void run_cases(const std::vector<const Case*>& cases, const Bench& bench, const SweepListener& listener) {
  Supervisor(cases, bench, listener).run();
}

Row row_without_result(const Case& spec, const std::string& kernel, Status status,
                       const std::string& reason) {
  return {.id = spec.id,
          .fields = describe(spec),
          .kernel = kernel,
          .verdict = {status, reason},
          .role = role_by_name(kernel)};
}

}  // namespace fp8bench
