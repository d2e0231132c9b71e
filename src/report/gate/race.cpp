#include "report/gate/race.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "report/record/roles.hpp"
#include "report/record/row_index.hpp"
#include "report/record/speedups.hpp"

namespace fp8bench {
namespace {

std::vector<std::string> other_plugins(const std::string& versus, const std::vector<std::string>& kernels) {
  std::vector<std::string> plugins;
  for (const std::string& kernel : kernels) {
    const std::string plugin(without_plugin_variant(kernel));
    if (role_by_name(kernel) == Row::Role::plugin && plugin != without_plugin_variant(versus) &&
        std::ranges::count(plugins, plugin) == 0)
      plugins.push_back(plugin);
  }
  return plugins;
}

// Null where the contender has no row among a case's. Without a winner, its worst variant speaks for it.
const Row* row_of(const RowList& rows, const std::string& contender) {
  const Row* found = nullptr;
  for (const Row* row : rows) {
    if (stands_for(*row, contender)) return is_expert_loop(*row) ? nullptr : row;
    const bool is_worse = found == nullptr || is_problem(*row) || found->verdict.status == Status::skip;
    if (without_plugin_variant(row->kernel) == contender && is_worse) found = row;
  }
  return found;
}

// Adds the contender's row of one case under the name `kernel`, with the time alone as its only time.
void add_row(Report& side, const RowList& rows, const std::string& contender, const std::string& kernel) {
  const Row* found = row_of(rows, contender);
  if (found == nullptr) return;
  Row& row = side.rows.emplace_back(*found);
  row.variant =
      found->kernel == contender ? leading_variant(*found) : found->kernel.substr(contender.size() + 1);
  row.kernel = kernel;
  row.time_us = leading_time(*found);
  row.time_alone_us.reset();
}

bool share_a_pass(const Report& was, const Report& now, const std::string& kernel) {
  const RowIndex earlier(was.rows);
  return std::ranges::any_of(now.rows, [&](const Row& row) {
    const Row* other = earlier.find(row.id, row.kernel);
    return row.kernel == kernel && row.verdict.status == Status::pass && other != nullptr &&
           other->verdict.status == Status::pass;
  });
}

}  // namespace

void require_race(const std::string& versus, const std::vector<std::string>& kernels) {
  if (versus == kFastest)
    throw InputError("--versus fastest gives only ratios; for a verdict, name the contender to hold against");
  if (other_plugins(versus, kernels).empty())
    throw InputError(fmt::format(
        "only plug-ins get a verdict against {0}, and this run has none to judge. Add one with --plugin, or "
        "see the speedups with `fp8bench report FILE --versus {0}`",
        versus));
}

Comparison judge_race(const Report& report, const GateOptions& options) {
  const std::vector<std::string> challengers = other_plugins(options.versus, kernels_in(report));
  Report was{.device = report.device, .timing = report.timing};
  Report now = was;
  for (const RowGroup& race : group_by(all_rows(report), &Row::id)) {
    for (const std::string& challenger : challengers) {
      add_row(was, race.rows, options.versus, challenger);
      add_row(now, race.rows, challenger, challenger);
    }
  }
  GateOptions forced = options;
  forced.force = true;  // a challenger that has no case in common still misses cases
  Comparison comparison = compare_reports({was}, now, forced);
  comparison.options = options;
  comparison.differences.clear();
  comparison.notes.clear();

  RunRuling whole = rule_on_run(report, options.strict, options.allow_declined);
  for (const std::string& challenger : challengers) {
    if (whole.ruling == Ruling::passed && !share_a_pass(was, now, challenger))
      whole = {Ruling::undecided, fmt::format("{} and {} have no case in which they can be compared",
                                              challenger, options.versus)};
  }
  if (whole.ruling > comparison.ruling) {
    comparison.ruling = whole.ruling;
    comparison.reason = whole.reason;
  }
  return comparison;
}

std::optional<Comparison> apply_gate(const std::vector<Report>& baselines, const Report& report,
                                     const GateOptions& options) {
  if (options.is_race()) return judge_race(report, options);
  if (baselines.empty()) return std::nullopt;
  return compare_reports(baselines, report, options);
}

}  // namespace fp8bench
