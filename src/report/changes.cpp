#include "report/changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "core/names.hpp"
#include "core/text.hpp"
#include "report/columns.hpp"
#include "report/groups.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::TestResult;
using doc::Tone;

constexpr std::size_t kChangeCount = names_of(Change{}).size();

// Of the rows that can fail the gate.
std::array<std::size_t, kChangeCount> count_changes(const Comparison& comparison) {
  std::array<std::size_t, kChangeCount> counts{};
  for (const RowChange& row : comparison.changes)
    counts[static_cast<std::size_t>(row.change)] += row.gated ? 1 : 0;
  return counts;
}

Tone tone_of(Change change, bool gated) {
  if (!gated) return Tone::muted;
  if (is_regression(change)) return Tone::bad;
  return change == Change::undecided ? Tone::warning : change == Change::faster ? Tone::good : Tone::plain;
}

Cell ratio_cell(std::optional<double> ratio) {
  return ratio ? Cell{fmt::format("{:+.1f}%", 100 * (*ratio - 1)), ratio} : Cell{};
}

std::vector<Cell> cells_of(const RowChange& row, OutputFormat format) {
  std::vector<Cell> cells{{row.id},
                          {row.kernel},
                          {std::string(name_of(row.change)), std::nullopt, tone_of(row.change, row.gated)},
                          ratio_cell(row.time_ratio),
                          time_cell(row.baseline_us),
                          time_cell(row.current_us),
                          {row.reason}};
  if (format == OutputFormat::csv) {
    cells.insert(cells.end(),
                 {{row.gated ? "true" : "false"}, ratio_cell(row.machine_ratio), share_cell(row.noise, 1)});
  }
  return cells;
}

TestResult test_result(Change change, bool gated, const GateOptions& options) {
  if (gated && is_regression(change)) return TestResult::failed;
  if (gated && change == Change::undecided) return options.strict ? TestResult::error : TestResult::skipped;
  return TestResult::passed;
}

}  // namespace

doc::Paragraph gate_totals(const Comparison& comparison) {
  std::string text =
      std::array{"Gate passed", "Gate undecided", "Gate failed"}[static_cast<std::size_t>(comparison.ruling)];
  text += comparison.reason.empty() ? "." : ": " + comparison.reason + ".";
  std::vector<std::string> parts;
  const auto counts = count_changes(comparison);
  for (std::size_t change = 0; change < kChangeCount; ++change) {
    if (counts[change] > 0) parts.push_back(fmt::format("{} {}", counts[change], names_of(Change{})[change]));
  }
  if (!parts.empty()) text += " Verdicts: " + joined(parts, ", ") + ".";
  return {text, tone_of(comparison.ruling)};
}

doc::List gate_remarks(const Comparison& comparison) {
  doc::List list;
  for (const std::string& difference : comparison.differences) {
    list.items.push_back(
        {fmt::format("Not comparable{}: {}.", comparison.options.force ? ", but forced" : "", difference),
         Tone::warning});
  }
  if (const auto& mean = comparison.mean) {
    list.items.push_back(
        {fmt::format("Geometric mean of {}: {} (limit {:.1f}%), {}{}{}.", counted(mean->rows, "time"),
                     ratio_cell(mean->time_ratio).text, 100 * mean->limit, name_of(mean->change),
                     mean->reason.empty() ? "" : "; ", mean->reason),
         tone_of(mean->change, true)});
  }
  for (const std::string& note : comparison.notes) list.items.push_back({"Note: " + note + "."});
  return list;
}

doc::Table change_table(const Comparison& comparison, OutputFormat format) {
  doc::Table table{{"case", "kernel", "verdict", "change", "was µs", "now µs", "reason"}};
  table.main = format == OutputFormat::csv || format == OutputFormat::html;
  if (format == OutputFormat::csv) {
    table.columns = {"id",         "kernel", "verdict", "time_ratio",    "baseline_us",
                     "current_us", "reason", "gated",   "machine_ratio", "noise"};
  }
  std::vector<const RowChange*> rows;
  for (const RowChange& row : comparison.changes) {
    if (table.main || row.change != Change::same || !row.reason.empty()) rows.push_back(&row);
  }
  const auto urgency = [](const RowChange* row) {
    return std::tuple(row->change == Change::same, !row->gated, row->change, -row->time_ratio.value_or(1));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](auto* left, auto* right) { return urgency(left) < urgency(right); });
  table.rows.reserve(rows.size());
  for (const RowChange* row : rows) table.rows.push_back(cells_of(*row, format));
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
  if (comparison.mean) add("gate", "geometric mean", *comparison.mean, true);
  if (comparison.ruling == Ruling::undecided) {
    tests.push_back(
        {"gate", "decided", TestResult::error, comparison.reason, joined(comparison.differences, "; ")});
  }
  return tests;
}

void write_comparison_members(JsonWriter& json, const Comparison& comparison) {
  json.member("ruling",
              std::array{"passed", "undecided", "failed"}[static_cast<std::size_t>(comparison.ruling)]);
  json.member("reason", comparison.reason).member("comparable", comparison.differences.empty());
  json.member("differences", comparison.differences).member("notes", comparison.notes);
  json.member("max_slowdown", comparison.options.max_slowdown);
  json.member("force", comparison.options.force).member("strict", comparison.options.strict);
  json.key("counts").begin_object();
  const auto counts = count_changes(comparison);
  for (std::size_t change = 0; change < kChangeCount; ++change)
    json.member(names_of(Change{})[change], counts[change]);
  json.end();
  if (const auto& mean = comparison.mean) {
    json.key("geometric_mean")
        .begin_object()
        .member("verdict", name_of(mean->change))
        .member("reason", mean->reason);
    json.member("rows", mean->rows).member("time_ratio", mean->time_ratio).member("limit", mean->limit).end();
  }
  json.key("changes").begin_array();
  for (const RowChange& row : comparison.changes) {
    json.begin_object().member("id", row.id).member("kernel", row.kernel);
    json.member("verdict", name_of(row.change)).member("reason", row.reason).member("gated", row.gated);
    json.member("baseline_us", row.baseline_us).member("current_us", row.current_us);
    json.member("time_ratio", row.time_ratio)
        .member("machine_ratio", row.machine_ratio)
        .member("noise", row.noise)
        .end();
  }
  json.end();
}

}  // namespace fp8bench
