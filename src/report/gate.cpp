#include "report/gate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "core/names.hpp"
#include "core/text.hpp"
#include "report/groups.hpp"
#include "report/row_index.hpp"
#include "report/setup.hpp"
#include "report/speed_gate.hpp"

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
  if (was.match && now.match > was.match)
    return fmt::format("match {}, was {}", name_of(*now.match), name_of(*was.match));
  for (const auto& [name, error] :
       {std::pair("kernel", &Accuracy::kernel_error), {"quantization", &Accuracy::quantization_error}}) {
    if (was.*error && now.*error > *(was.*error) * kErrorGrowth + kErrorFloor) {
      return fmt::format("{} error {:.2e}, was {:.2e}", name, *(now.*error), *(was.*error));
    }
  }
  return "";
}

// Pairs the rows of the current report with those of the baselines.
class Matcher {
 public:
  Matcher(const std::vector<Report>& baselines, const Report& current)
      : baselines_(baselines),
        current_(current),
        current_index_(current.rows),
        contested_(contested_cases(current.rows)) {
    indexes_.reserve(baselines.size());
    for (const Report& baseline : baselines) indexes_.emplace_back(baseline.rows);
  }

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
      RowChange& change = comparison.changes.emplace_back(row.verdict.status == Status::pass
                                                              ? judge_pass(row, before, is_new)
                                                              : judge_other(row, !before.empty(), is_new));
      std::erase_if(before, [](const Measurement& was) { return !is_timed(*was.row); });
      if (before.empty() || row.verdict.status != Status::pass) continue;
      if (is_timed(row)) {
        pairs.push_back({std::move(before), measurement(row, current_, current_index_), &change});
      } else if (change.change == Change::same) {
        change = {row.id, row.kernel, Change::undecided, "it was not timed", change.gated};
      }
    }
    comparison.mean = judge_speeds(pairs, comparison.options.max_slowdown);
    add_missing(comparison.changes);
  }

 private:
  static Measurement measurement(const Row& row, const Report& report, const RowIndex& index) {
    const Row* cublaslt = index.find(row.id, "cublaslt");
    return {&row, cublaslt != nullptr && is_timed(*cublaslt) ? cublaslt : nullptr, &report};
  }

  [[nodiscard]] std::vector<Measurement> earlier(const Row& row) const {
    std::vector<Measurement> found;
    for (std::size_t index = 0; index < indexes_.size(); ++index) {
      const Row* was = indexes_[index].find(row.id, row.kernel);
      if (was != nullptr) found.push_back(measurement(*was, baselines_[index], indexes_[index]));
    }
    return found;
  }

  // All but its speed.
  [[nodiscard]] RowChange judge_pass(const Row& row, const std::vector<Measurement>& passed,
                                     bool is_new) const {
    if (passed.empty())
      return {row.id, row.kernel, Change::added, is_new ? "" : "it did not pass in the baseline"};
    RowChange change{row.id, row.kernel};
    change.gated = !is_baseline_kernel(row.kernel) || !contested_.contains(row.id);
    const auto lost = [&](const Measurement& was) { return !accuracy_loss(*was.row, row).empty(); };
    if (!std::all_of(passed.begin(), passed.end(), lost)) return change;
    const Row& was = *passed.front().row;
    change.change = Change::less_accurate;
    change.reason = accuracy_loss(was, row);
    // cuBLASLt's fastest algorithm differs from run to run, and its error with it.
    change.gated = change.gated || was.variant == row.variant;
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
    std::unordered_set<std::string_view> ids;
    for (const Row& row : current_.rows) ids.insert(row.id);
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
        if (current_index_.find(row.id, row.kernel) != nullptr || left_out(row.id) || first_pass(row) != &row)
          continue;
        changes.push_back(
            {row.id, row.kernel, Change::missing, "it passed in the baseline, and is not in this report"});
      }
    }
  }

  const std::vector<Report>& baselines_;
  const Report& current_;
  RowIndex current_index_;
  std::vector<RowIndex> indexes_;
  std::unordered_set<std::string_view> contested_;
};

RunRuling rule_on_changes(const Comparison& comparison, const Report& current) {
  Change worst = Change::same;
  for (const RowChange& row : comparison.changes) {
    if (row.gated) worst = std::min(worst, row.change);
  }
  if (comparison.mean && comparison.mean->change < worst) {
    worst = comparison.mean->change;
    if (worst == Change::slower) return {Ruling::failed, "the geometric mean is slower"};
  }
  constexpr std::array kRegressions{"a result is wrong", "a result is less accurate", "a kernel is slower",
                                    "a case is missing"};
  if (is_regression(worst)) return {Ruling::failed, kRegressions[static_cast<std::size_t>(worst)]};
  if (!comparison.differences.empty() && !comparison.options.force) {
    return {Ruling::undecided, "the reports are not comparable, and --force would judge them anyway"};
  }
  if (RunRuling run = rule_on_rows(current.rows, comparison.options.strict); run.ruling != Ruling::passed)
    return run;
  if (comparison.options.strict && worst == Change::undecided)
    return {Ruling::undecided, "--strict allows no undecided case"};
  return {};
}

}  // namespace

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
    if (baseline.tool.commit != baselines.front().tool.commit) {
      add_once(comparison.notes,
               {"the baselines come from different commits, so their spread is more than noise"});
    }
  }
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

std::vector<std::string> suspects(const Comparison& comparison) {
  const auto in_doubt = [](Change change) { return change == Change::slower || change == Change::undecided; };
  // Measuring only the slowest cases again would pull the mean down, so a mean in doubt suspects them all.
  const bool all = comparison.mean && in_doubt(comparison.mean->change);
  std::vector<std::string> ids;
  std::unordered_set<std::string_view> seen;
  for (const RowChange& row : comparison.changes) {
    if (row.gated && row.time_ratio && (all || in_doubt(row.change)) && seen.insert(row.id).second)
      ids.push_back(row.id);
  }
  return ids;
}

void replace_measurements(Report& report, const std::vector<Row>& again) {
  const RowIndex index(again);
  for (Row& row : report.rows) {
    const Row* fresh = index.find(row.id, row.kernel);
    if (fresh == nullptr || row.verdict.status != Status::pass || fresh->verdict.status == Status::skip)
      continue;
    row = *fresh;
    row.verdict.notes.emplace_back("measured again, because it looked slower than the baseline");
  }
}

}  // namespace fp8bench
