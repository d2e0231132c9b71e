#include "bench/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/os/files.hpp"
#include "base/os/messages.hpp"
#include "base/os/save_schedule.hpp"
#include "base/os/status_line.hpp"
#include "base/worker/signals.hpp"
#include "bench/sweep/progress.hpp"
#include "bench/sweep/selection.hpp"
#include "report/gate/race.hpp"
#include "report/gate/remeasure.hpp"
#include "report/record/groups.hpp"
#include "report/record/json.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {
namespace {

class SweepRun {
 public:
  SweepRun(const Sweep& sweep, Report& report)
      : sweep_(sweep), report_(report), earlier_s_(report.duration_s) {}

  std::string run() {
    std::string loss;
    report_.complete = false;
    try {
      const std::vector<const Case*> pending = unfinished_cases(sweep_.cases, report_.rows);
      run_pass(pending, sweep_.cases.size() - pending.size(), report_.rows);
      report_.complete = caught_signal() == 0;
      // A finished report that is only shown again must not get new chances to pass.
      if (!pending.empty() || !was_complete_) remeasure_suspects();
    } catch (const CannotRun& error) {
      loss = error.what();
      tell_user(loss);
      report_.complete = false;
    }
    report_.duration_s = earlier_s_ + elapsed_s();
    return loss;
  }

 private:
  void run_pass(const std::vector<const Case*>& cases, std::size_t resumed, std::vector<Row>& rows) {
    StatusLine line;
    const double began_s = elapsed_s();
    ProgressState state{.total = resumed + cases.size(), .done = resumed, .resumed = resumed};
    state.problems = std::count_if(rows.begin(), rows.end(), is_problem);
    const auto case_done = [&](std::vector<Row> found) {
      state.problems += std::count_if(found.begin(), found.end(), is_problem);
      ++state.done;
      std::move(found.begin(), found.end(), std::back_inserter(rows));
    };
    const auto tick = [&](const std::string& kernel) {
      if (state.done == state.total) return;
      state.current = cases[state.done - resumed]->id + (is_plugin_variant(kernel) ? "  " + kernel : "");
      const std::string text = progress_text(state, elapsed_s() - began_s);
      sweep_.show_progress ? sweep_.show_progress(text) : line.show(text);
      save_if_due(line);
    };
    run_cases(cases, sweep_.bench, {case_done, tick});
  }

  void remeasure_suspects() {
    for (int round = 0; round < kRemeasurements && report_.complete; ++round) {
      const std::optional<Comparison> comparison = apply_gate(sweep_.baselines, report_, sweep_.gate);
      if (!comparison) return;
      const std::vector<std::string> ids = suspects(*comparison);
      const std::unordered_set<std::string_view> doubted(ids.begin(), ids.end());
      std::vector<const Case*> cases = sweep_.cases;
      std::erase_if(cases, [&](const Case* spec) { return !doubted.contains(spec->id); });
      if (cases.empty()) return;
      tell_user(fmt::format("measuring {} of {} cases again, as they were disturbed or may be slower than {}",
                            cases.size(), sweep_.cases.size(),
                            sweep_.gate.is_race() ? sweep_.gate.versus : "the baseline"));
      report_.complete = false;
      std::vector<Row> again;
      run_pass(cases, 0, again);
      replace_measurements(report_, again);
      report_.complete = caught_signal() == 0;
    }
  }

  // A full disk may have room again by the end, so the sweep goes on.
  void save_if_due(StatusLine& line) {
    const double began_s = elapsed_s();
    if (!sweep_.save_path || report_.rows.size() == saved_rows_ ||
        !schedule_.due(began_s, report_.rows.size()))
      return;
    report_.duration_s = earlier_s_ + began_s;
    try {
      write_file_atomically(*sweep_.save_path, report_to_json(report_));
      saved_rows_ = report_.rows.size();
    } catch (const CannotRun& error) {
      line.clear();
      if (!warned_) tell_user(fmt::format("{}; the sweep goes on, and tries again", error.what()));
      warned_ = true;
    }
    schedule_.saved(began_s, elapsed_s(), report_.rows.size());
  }

  [[nodiscard]] double elapsed_s() const { return steady_seconds() - started_s_; }

  const Sweep& sweep_;
  Report& report_;
  double earlier_s_;  // of the run that this one resumes
  bool was_complete_ = report_.complete;
  double started_s_ = steady_seconds();
  SaveSchedule schedule_;
  std::size_t saved_rows_ = report_.rows.size();
  bool warned_ = false;
};

}  // namespace

std::string run_sweep(const Sweep& sweep, Report& report) { return SweepRun(sweep, report).run(); }

}  // namespace fp8bench
