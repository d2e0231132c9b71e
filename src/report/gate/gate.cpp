#include "report/gate/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "report/gate/indexed_report.hpp"
#include "report/gate/speed_gate.hpp"
#include "report/record/groups.hpp"
#include "report/record/setup.hpp"

namespace fp8bench {
namespace {

// Inputs follow from the seed, so errors repeat exactly unless the arithmetic changed. The floor is half an
// fp32 ulp.
constexpr double kErrorGrowth = 1.05;
constexpr double kErrorFloor = 0x1p-24;

void add_once(std::vector<std::string>& texts, const std::vector<std::string>& more) {
  for (const std::string& text : more) {
    if (std::find(texts.begin(), texts.end(), text) == texts.end()) texts.push_back(text);
  }
}

// Empty where nothing was lost.
std::string accuracy_loss(const Row& baseline, const Row& current) {
  if (!baseline.verdict.accuracy || !current.verdict.accuracy) return "";
  const Accuracy& was = *baseline.verdict.accuracy;
  const Accuracy& now = *current.verdict.accuracy;
  // Only our kernels declare their order of sums. Another's may change it, and lose nothing.
  if (current.is_ours() && was.match && now.match > was.match)
    return fmt::format("match {}, was {}", name_of(*now.match), name_of(*was.match));
  for (const auto& [name, error] :
       {std::pair("kernel", &Accuracy::kernel_error), {"quantization", &Accuracy::quantization_error}}) {
    if (error == &Accuracy::kernel_error && was.of_whole_layer != now.of_whole_layer) continue;
    if (was.*error && now.*error > *(was.*error) * kErrorGrowth + kErrorFloor) {
      return fmt::format("{} error {}{:.2e}, was {}{:.2e}", name, sample_mark(current.verdict.sampled),
                         *(now.*error), sample_mark(baseline.verdict.sampled), *(was.*error));
    }
  }
  if (was.quantization_error && !now.quantization_error && now.non_finite > was.non_finite)
    return fmt::format("{} values are NaN or infinite, was {}", now.non_finite, was.non_finite);
  return "";
}

// Keeps the items that are `wanted`, unless none is.
void prefer(auto& items, const auto& wanted) {
  if (std::any_of(items.begin(), items.end(), wanted)) std::erase_if(items, std::not_fn(wanted));
}

bool searched(const Report& report) { return report.timing && report.timing->cublaslt_search; }

// Pairs the rows of the current report with those of the baselines.
class Matcher {
 public:
  Matcher(const std::vector<Report>& baselines, const Report& current)
      : baselines_(baselines),
        current_(current),
        current_index_(current),
        indexes_(baselines.begin(), baselines.end()),
        contested_(contested_cases(current.rows)) {}

  [[nodiscard]] bool any_in_common() const {
    return std::any_of(current_.rows.begin(), current_.rows.end(),
                       [&](const Row& row) { return !earlier(row).empty(); });
  }

  void judge(Comparison& comparison) const {
    std::vector<TimedPair> pairs;
    comparison.changes.reserve(current_.rows.size());  // the pairs point into it
    for (const Row& row : current_.rows) {
      std::vector<Measurement> before = earlier(row);
      const bool is_new = before.empty();
      std::erase_if(before, [](const Measurement& was) { return was.row->verdict.status != Status::pass; });
      prefer(before, [&](const Measurement& was) { return !searched_otherwise(was, row); });
      const bool passed = row.verdict.status == Status::pass;
      RowChange& change = comparison.changes.emplace_back(passed ? judge_pass(row, before, is_new)
                                                                 : judge_other(row, !before.empty(), is_new));
      change.disturbed = row.disturbed;
      if (passed) pair_times(row, std::move(before), change, pairs);
    }
    for (TimedPair& pair : pairs) pair.raced = comparison.options.is_race();
    const double limit = comparison.options.max_slowdown;
    comparison.mean = judge_speeds(pairs, Launching::chained, limit);
    if (timed_both_ways(current_))
      comparison.mean_alone = judge_speeds(std::move(pairs), Launching::alone, limit);
    add_missing(comparison.changes);
  }

 private:
  [[nodiscard]] std::vector<Measurement> earlier(const Row& row) const {
    std::vector<Measurement> found;
    for (const IndexedReport& baseline : indexes_) {
      if (const std::optional<Measurement> was = baseline.find(row)) found.push_back(*was);
    }
    return found;
  }

  // A search and the heuristic pick different algorithms, which says nothing about either build.
  [[nodiscard]] bool searched_otherwise(const Measurement& was, const Row& row) const {
    return row.is_library() && searched(*was.report) != searched(current_) &&
           !same_algorithm(was.row->variant, row.variant);
  }

  [[nodiscard]] bool is_gated(const Row& row, const Measurement& was) const {
    return !row.is_library() || !(contested_.contains(row.id) || searched_otherwise(was, row));
  }

  // Where the baselines have a time, adds a pair or says why there is none.
  void pair_times(const Row& row, std::vector<Measurement> before, RowChange& change,
                  std::vector<TimedPair>& pairs) const {
    std::erase_if(before, [](const Measurement& was) { return !is_timed(*was.row); });
    if (before.empty()) return;
    const bool gated = is_gated(row, before.front());
    std::erase_if(before, [](const Measurement& was) { return was.row->disturbed; });
    prefer(before, [&](const Measurement& was) { return was.row->steady == row.steady; });
    if (has_sound_time(row) && !before.empty()) {
      pairs.push_back({std::move(before), current_index_.measurement(row), gated, &change});
    } else if (change.change == Change::same) {
      change.change = Change::undecided;
      change.blocking = gated && is_timed(row);
      change.reason = !is_timed(row)  ? "it was not timed"
                      : row.disturbed ? "disturbed: something else used the GPU"
                                      : "the baseline was disturbed; record it again";
    }
  }

  // All but its speed.
  [[nodiscard]] RowChange judge_pass(const Row& row, const std::vector<Measurement>& passed,
                                     bool is_new) const {
    if (passed.empty())
      return {row.id, row.kernel, Change::added, is_new ? "" : "it did not pass in the baseline"};
    RowChange change{row.id, row.kernel};
    change.gated = is_gated(row, passed.front());
    const auto lost = [&](const Measurement& was) { return !accuracy_loss(*was.row, row).empty(); };
    if (!std::all_of(passed.begin(), passed.end(), lost)) return change;
    const Row& was = *passed.front().row;
    change.change = Change::less_accurate;
    change.reason = accuracy_loss(was, row);
    // cuBLASLt's fastest algorithm differs from run to run, and its error with it.
    change.gated = change.gated || same_algorithm(was.variant, row.variant);
    if (!change.gated) change.reason += "; informs only: another algorithm";
    return change;
  }

  static RowChange judge_other(const Row& row, bool passed_before, bool is_new) {
    const Verdict& verdict = row.verdict;
    if (verdict.status == Status::fail) return {row.id, row.kernel, Change::wrong, verdict.reason};
    const bool skipped = verdict.status == Status::skip;
    const std::string reason = (skipped ? "skipped: " : "error: ") + verdict.reason;
    if (passed_before) return {row.id, row.kernel, Change::missing, reason};
    if (!skipped) return {row.id, row.kernel, Change::undecided, reason};
    return {row.id, row.kernel, is_new ? Change::added : Change::same, is_new ? reason : ""};
  }

  void add_missing(std::vector<RowChange>& changes) const {
    const auto ids = case_ids(current_.rows);
    const auto left_out = [&](const std::string& id) {
      if (ids.contains(id)) return false;
      const auto matches = [&](const std::string& glob) { return glob_matches(glob, id); };
      const std::vector<std::string>& filters = current_.filters;
      return is_partial_shard(current_) ||
             (!filters.empty() && std::none_of(filters.begin(), filters.end(), matches));
    };
    const auto first_pass = [&](const Row& row) -> const Row* {
      for (const Measurement& was : earlier(row)) {
        if (was.row->verdict.status == Status::pass) return was.row;
      }
      return nullptr;
    };
    for (const Report& baseline : baselines_) {
      for (const Row& row : baseline.rows) {
        if (current_index_.find(row) || left_out(row.id) || first_pass(row) != &row) continue;
        changes.push_back(
            {row.id, row.kernel, Change::missing, "it passed in the baseline, and is not in this report"});
      }
    }
  }

  const std::vector<Report>& baselines_;
  const Report& current_;
  IndexedReport current_index_;
  std::vector<IndexedReport> indexes_;
  std::unordered_set<std::string_view> contested_;
};

RunRuling rule_on_changes(const Comparison& comparison, const Report& current) {
  const auto found = [&](Change change) { return count_changes(comparison, change) > 0; };
  const auto mean_is = [&](Change change) {
    return (comparison.mean && comparison.mean->change == change) ||
           (comparison.mean_alone && comparison.mean_alone->change == change);
  };
  if (found(Change::wrong)) return {Ruling::failed, "a result is wrong"};
  if (found(Change::less_accurate)) return {Ruling::failed, "a result is less accurate"};
  if (found(Change::slower)) return {Ruling::failed, "a kernel is slower"};
  if (mean_is(Change::slower)) return {Ruling::failed, "the geometric mean is slower"};
  if (found(Change::missing)) return {Ruling::failed, "a case is missing"};
  if (!comparison.differences.empty() && !comparison.options.force) {
    return {Ruling::undecided, "the reports are not comparable, and --force would judge them anyway"};
  }
  if (current.disturbed()) return {Ruling::undecided, kDisturbedRun};
  if (std::any_of(comparison.changes.begin(), comparison.changes.end(), std::mem_fn(&RowChange::blocking)))
    return {Ruling::undecided, "a time is too far in doubt to be judged"};
  if (RunRuling run = rule_on_run(current, comparison.options.strict, comparison.options.allow_declined);
      run.ruling != Ruling::passed)
    return run;
  if (comparison.options.strict && (found(Change::undecided) || mean_is(Change::undecided)))
    return {Ruling::undecided, "--strict allows no undecided case"};
  return {};
}

}  // namespace

std::size_t count_changes(const Comparison& comparison, Change change) {
  return std::count_if(comparison.changes.begin(), comparison.changes.end(), [&](const RowChange& row) {
    return (row.gated && row.change == change) || (row.also_slower && change == Change::slower);
  });
}

void take_matching_baselines(std::vector<Report>& baselines, const DeviceInfo& device) {
  prefer(baselines, [&](const Report& baseline) { return baseline.device.name == device.name; });
}

std::vector<std::string> setup_differences(const std::vector<Report>& baselines, const Report& current) {
  std::vector<std::string> differences;
  for (const Report& baseline : baselines) {
    add_once(differences, differences_in_setup(baseline, "the baseline", current, "the current run"));
    if (!baseline.complete) add_once(differences, {"the baseline is incomplete"});
  }
  return differences;
}

Comparison compare_reports(const std::vector<Report>& baselines, const Report& current,
                           const GateOptions& options) {
  Comparison comparison{options, setup_differences(baselines, current)};
  const Matcher matcher(baselines, current);
  if (!current.complete) comparison.differences.emplace_back("the current report is incomplete");
  if (!matcher.any_in_common()) comparison.differences.emplace_back("the reports have no case in common");
  for (const Report& baseline : baselines) {
    add_once(comparison.notes, differences_in_software(baseline, "the baseline", current, "the current run"));
    if (!baseline.commit().empty()) add_once(comparison.baseline_commits, {baseline.commit()});
    if (baseline.disturbed()) add_once(comparison.notes, {"the baseline's disturbed times are left out"});
  }
  if (comparison.baseline_commits.size() > 1)
    comparison.notes.emplace_back(
        "the baselines come from different commits, so their spread is more than noise");
  if (is_partial_shard(current))
    comparison.notes.emplace_back("this is one shard; merge the shards to find missing cases");

  if (comparison.differences.empty() || options.force) {
    matcher.judge(comparison);
  } else {
    for (const Row& row : current.rows) {
      if (row.verdict.status == Status::fail)
        comparison.changes.push_back({row.id, row.kernel, Change::wrong, row.verdict.reason});
    }
  }
  const RunRuling result = rule_on_changes(comparison, current);
  comparison.ruling = result.ruling;
  comparison.reason = result.reason;
  return comparison;
}

}  // namespace fp8bench
