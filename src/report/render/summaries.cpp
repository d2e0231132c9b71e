#include "report/render/summaries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/ruling.hpp"
#include "report/render/columns.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::Tone;

}  // namespace

Blocks section(const std::string& heading, doc::Table table, const std::vector<std::string>& remarks) {
  if (table.rows.empty()) return {};
  Blocks blocks{doc::Heading{heading}};
  blocks.emplace_back(std::move(table));
  if (!remarks.empty()) blocks.emplace_back(doc::Paragraph{joined(remarks, " ")});
  return blocks;
}

void sort_descending(doc::Table& table, std::size_t column) {
  std::stable_sort(table.rows.begin(), table.rows.end(), [&](const auto& left, const auto& right) {
    return left[column].value > right[column].value;
  });
}

doc::Paragraph run_totals(const Report& report) {
  std::map<Status, std::size_t> counts;
  for (const Row& row : report.rows) ++counts[row.verdict.status];
  std::string text = fmt::format(
      "{}, {}: {} passed, {} failed, {} skipped, {}.", counted(case_ids(report.rows).size(), "case"),
      counted(report.rows.size(), "result"), counts[Status::pass], counts[Status::fail], counts[Status::skip],
      counted(counts[Status::error], "error"));
  const RunRuling run = rule_on_run(report, false);
  if (!report.complete) {
    text += " The run is incomplete.";
  } else if (run.ruling == Ruling::undecided && counts[Status::error] == 0) {
    text += fmt::format(" Undecided: {}.", run.reason);
  }
  if (!report.disturbed()) return {text, tone_of(run.ruling)};
  return {text + " The GPU was disturbed.", tone_of(std::max(run.ruling, Ruling::undecided))};
}

Blocks disturbance_warning(const Report& report) {
  const std::size_t count = rows_where(report, &Row::disturbed).size();
  if (count == 0) return {};
  return {doc::Paragraph{
      fmt::format("Warning: {} of {}, marked as disturbed. Their times mean nothing, so summaries, charts "
                  "and the gate leave them out, and they are no baseline. Run again on an idle GPU.",
                  kDisturbedRun, counted(count, "result")),
      Tone::warning}};
}

Blocks problem_summary(const Report& report) {
  doc::Table table{{"case", "kernel", "status", "reason"}};
  for (const Row& row : report.rows) {
    if (!is_problem(row)) continue;
    table.rows.push_back({{row.id}, {row.kernel}, status_cell(row.verdict.status), {row.verdict.reason}});
  }
  return section("Failures", std::move(table));
}

Blocks tensor_summary(const Report& report) {
  // An error, if the report has one, leaves NaN and infinity out.
  const auto is_destroyed = [](const Accuracy& accuracy) {
    return accuracy.non_finite > 0 && accuracy.match != Match::none;
  };
  const RowList rows = rows_where(report, [&](const Row& row) {
    const auto& accuracy = row.verdict.accuracy;
    return accuracy && (accuracy->quantization_error || is_destroyed(*accuracy)) &&
           row.role != Row::Role::unquantized && !text_field(row, "tensor").empty();
  });
  const auto badness = [&](const Row* row) {
    return std::tuple(is_destroyed(*row->verdict.accuracy), row->verdict.status == Status::pass,
                      row->verdict.accuracy->quantization_error);
  };
  doc::Table table{{"tensor", "mode", "quantization error", "flushed to zero", "saturated"}};
  std::vector<std::string> remarks;
  for (const RowGroup& group :
       group_by(rows, [](const Row& row) { return text_field(row, "tensor") + " " + settings_of(row); })) {
    // Of several M and contenders, the worst that passed: a wrong kernel's error is not the format's.
    const Row& row =
        **std::max_element(group.rows.begin(), group.rows.end(),
                           [&](const Row* left, const Row* right) { return badness(left) < badness(right); });
    const Accuracy& accuracy = *row.verdict.accuracy;
    const auto figure = [&](std::optional<double> share, int decimals) {
      return marked(share_cell(share, decimals), row.verdict.sampled);
    };
    std::vector<Cell>& cells =
        table.rows.emplace_back(std::vector<Cell>{{text_field(row, "tensor")}, {settings_of(row)}});
    if (is_destroyed(accuracy)) {
      cells.insert(cells.end(), {{"destroyed", std::numeric_limits<double>::max(), Tone::bad}, {}, {}});
      remarks = {"A destroyed tensor gives NaN or infinity, so it has no error."};
    } else {
      cells.insert(cells.end(), {figure(accuracy.quantization_error, 3), figure(accuracy.flushed_share, 4),
                                 figure(accuracy.saturated_share, 4)});
    }
  }
  sort_descending(table, 2);
  return section("Quantization by tensor, worst first", std::move(table), remarks);
}

}  // namespace fp8bench
