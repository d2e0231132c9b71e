#include "report/render/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "report/render/columns.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::Tone;

std::string verdict_of(const RowChange& row) {
  return std::string(name_of(row.change)) + (row.also_slower ? ", slower" : "");
}

// Each CSV column's key, with its cell.
std::vector<std::pair<const char*, Cell>> keyed_cells(const RowChange& row) {
  return {{"id", {row.id}},
          {"kernel", {row.kernel}},
          {"verdict", {std::string(name_of(row.change))}},
          {"time_ratio", ratio_cell(row.time_ratio)},
          {"baseline_us", time_cell(row.baseline_us)},
          {"current_us", time_cell(row.current_us)},
          {"reason", {row.reason}},
          {"gated", flag_cell(row.gated)},
          {"machine_ratio", ratio_cell(row.machine_ratio)},
          {"noise", share_cell(row.noise, 1)},
          {"time_alone_ratio", ratio_cell(row.time_alone_ratio)},
          {"baseline_alone_us", time_cell(row.baseline_alone_us)},
          {"current_alone_us", time_cell(row.current_alone_us)},
          {"also_slower", flag_cell(row.also_slower)},
          {"blocking", flag_cell(row.blocking)},
          {"disturbed", flag_cell(row.disturbed)}};
}

std::vector<Cell> csv_cells_of(const RowChange& row) {
  std::vector<Cell> cells;
  for (auto& [key, cell] : keyed_cells(row)) cells.push_back(std::move(cell));
  return cells;
}

// A row that was compared in only one way keeps those figures under the chained ones' names.
std::vector<Cell> cells_of(const RowChange& row) {
  const bool both = row.time_alone_ratio.has_value();
  return {{row.id},
          {row.kernel},
          {verdict_of(row), std::nullopt, tone_of(row.change, row.gated)},
          ratio_cell(both ? row.time_alone_ratio : row.time_ratio),
          time_cell(both ? row.baseline_alone_us : row.baseline_us),
          time_cell(both ? row.current_alone_us : row.current_us),
          both ? ratio_cell(row.time_ratio) : Cell{},
          {row.reason}};
}

// Each geometric mean that there is, with what its name needs to tell it from the other.
std::vector<std::pair<std::string, MeanChange>> means_of(const Comparison& comparison) {
  std::vector<std::pair<std::string, MeanChange>> means;
  if (comparison.mean_alone) means.emplace_back(" alone", *comparison.mean_alone);
  if (comparison.mean) means.emplace_back("", *comparison.mean);
  return means;
}

Status test_result(Change change, bool gated, const GateOptions& options) {
  if (gated && is_regression(change)) return Status::fail;
  if (gated && change == Change::undecided) return options.strict ? Status::error : Status::skip;
  return Status::pass;
}

}  // namespace

Tone tone_of(Change change, bool gated) {
  if (!gated) return Tone::muted;
  if (is_regression(change)) return Tone::bad;
  return change == Change::undecided ? Tone::warning : change == Change::faster ? Tone::good : Tone::plain;
}

Cell ratio_cell(std::optional<double> ratio) {
  return ratio ? Cell{fmt::format("{:+.1f}%", 100 * (*ratio - 1)), ratio} : Cell{};
}

std::string verdict_counts(const std::function<std::size_t(Change)>& count_of) {
  std::vector<std::string> parts;
  for (const auto& [change, name] : names_of(Change{})) {
    if (const std::size_t count = count_of(change)) parts.push_back(fmt::format("{} {}", count, name));
  }
  return joined(parts);
}

doc::Paragraph gate_totals(const Comparison& comparison) {
  std::string text = fmt::format("Gate {}", name_of(comparison.ruling));
  text += comparison.reason.empty() ? "." : ": " + comparison.reason + ".";
  if (comparison.options.is_race()) text += " Baseline: " + comparison.options.versus + ", in the same run.";
  if (!comparison.baseline_commits.empty())
    text += " Baseline: commit " + joined(comparison.baseline_commits) + ".";
  const std::string counts = verdict_counts([&](Change change) { return count_changes(comparison, change); });
  if (!counts.empty()) text += " Verdicts: " + counts + ".";
  return {text, tone_of(comparison.ruling)};
}

doc::List gate_remarks(const Comparison& comparison) {
  doc::List list;
  for (const std::string& difference : comparison.differences) {
    list.items.push_back(
        {fmt::format("Not comparable{}: {}.", comparison.options.force ? ", but forced" : "", difference),
         Tone::warning});
  }
  for (const auto& [way, mean] : means_of(comparison)) {
    list.items.push_back(
        {fmt::format("Geometric mean of {}{}: {} (limit {:.1f}%), {}{}{}.", counted(mean.rows, "time"),
                     way.empty() && comparison.mean_alone ? ", chained where a kernel can be" : way,
                     ratio_cell(mean.time_ratio).text, 100 * mean.limit, name_of(mean.change),
                     mean.reason.empty() ? "" : "; ", mean.reason),
         tone_of(mean.change, true)});
  }
  for (const std::string& note : comparison.notes) list.items.push_back({"Note: " + note + "."});
  return list;
}

doc::Table change_table(const Comparison& comparison, OutputFormat format) {
  doc::Table table{{"case", "kernel", "verdict", "change", "was µs", "now µs", "chained", "reason"}};
  table.main = format == OutputFormat::csv || format == OutputFormat::html;
  if (format == OutputFormat::csv) {
    table.columns.clear();
    for (const auto& [key, cell] : keyed_cells({})) table.columns.emplace_back(key);
  }
  std::vector<const RowChange*> rows;
  for (const RowChange& row : comparison.changes) {
    if (table.main || comparison.options.is_race() || row.change != Change::same || !row.reason.empty())
      rows.push_back(&row);
  }
  const auto urgency = [](const RowChange* row) {
    return std::tuple(row->change == Change::same, !row->gated, row->change,
                      -std::max(row->time_ratio, row->time_alone_ratio).value_or(1));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](auto* left, auto* right) { return urgency(left) < urgency(right); });
  table.rows.reserve(rows.size());
  for (const RowChange* row : rows)
    table.rows.push_back(format == OutputFormat::csv ? csv_cells_of(*row) : cells_of(*row));
  return table;
}

std::vector<doc::TestCase> change_tests(const Comparison& comparison) {
  std::vector<doc::TestCase> tests;
  const auto add = [&](const std::string& suite, const std::string& name, const auto& finding, bool gated) {
    const std::string message =
        fmt::format("{}{}{}", name_of(finding.change), finding.reason.empty() ? "" : ": ", finding.reason);
    const std::string time = ratio_cell(finding.time_ratio).text;
    tests.push_back({suite, name, test_result(finding.change, gated, comparison.options), message,
                     time.empty() ? message : fmt::format("time {}, {}", time, message)});
  };
  for (const RowChange& row : comparison.changes) add("gate." + row.kernel, row.id, row, row.gated);
  for (const auto& [way, mean] : means_of(comparison)) add("gate", "geometric mean" + way, mean, true);
  if (comparison.ruling == Ruling::undecided) {
    tests.push_back(
        {"gate", "decided", Status::error, comparison.reason, joined(comparison.differences, "; ")});
  }
  return tests;
}

}  // namespace fp8bench
