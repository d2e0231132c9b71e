// What goes where. A terminal is read from its end, so the totals come last there, and first on a page.
#include "report/render/present.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/text/text.hpp"
#include "report/gate/json.hpp"
#include "report/record/groups.hpp"
#include "report/render/changes.hpp"
#include "report/render/charts.hpp"
#include "report/render/columns.hpp"
#include "report/render/forward_pass.hpp"
#include "report/render/legend.hpp"
#include "report/render/speed_charts.hpp"
#include "report/render/speed_summaries.hpp"
#include "report/render/summaries.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kFewestCases = 6;  // for a page to get the charts that give an overview

template <class T>
void append(std::vector<T>& items, std::vector<T> more) {
  std::move(more.begin(), more.end(), std::back_inserter(items));
}

std::string title_of(const Report& report, std::string_view command) {
  std::string title = fmt::format("fp8bench {}", command);
  if (!report.name.empty()) title += ": " + report.name;
  if (report.shard) title += fmt::format(", shard {}/{}", report.shard->index, report.shard->count);
  return report.device.name.empty() ? title : title + " on " + report.device.name;
}

// How the report was made, and how to read it.
Blocks origin_of(const Report& report) {
  Blocks blocks;
  if (!report.command.empty()) blocks.emplace_back(doc::Code{report.command});
  append(blocks, {method_of(report), legend_of(report)});
  return blocks;
}

// Beside a gate that did not pass, a count of passes would read as a second, better verdict.
doc::Paragraph totals_of(const Report& report, const Comparison* comparison) {
  const bool overruled = comparison != nullptr && comparison->ruling != Ruling::passed &&
                         rule_on_run(report, false).ruling == Ruling::passed;
  if (!overruled) return run_totals(report);
  return {fmt::format("Of {}, none is wrong.", counted(report.rows.size(), "result")), doc::Tone::muted};
}

// The ruling, and what stands behind it.
Blocks gate_lead(const Comparison& comparison, const Report& current) {
  Blocks blocks{gate_totals(comparison)};
  append(blocks, disturbance_warning(current));
  blocks.emplace_back(gate_remarks(comparison));
  return blocks;
}

Blocks summaries_of(const Report& report) {
  Blocks blocks;
  for (const auto summary : {roofline_summary, speedup_summary, forward_pass_summary, variant_summary,
                             winner_summary, tensor_summary}) {
    append(blocks, summary(report));
  }
  return blocks;
}

// In the order in which an SVG file takes the first that has data.
Blocks charts_of(const Report& report) {
  // A file has no legend beside it.
  const auto of_times = [&](doc::Chart chart) {
    if (timed_both_ways(report)) chart.caption += " Kernels were timed alone.";
    return chart;
  };
  return {of_times(speedup_chart(report)),
          of_times(throughput_chart(report)),
          of_times(roofline_chart(report)),
          steps_chart(report),
          error_chart(report),
          of_times(times_chart(report))};
}

// Less those that would only repeat a few bars, or hold lone dots.
Blocks page_charts(const Report& report) {
  if (case_ids(report.rows).size() < kFewestCases && std::ranges::any_of(report.rows, has_sound_time))
    return {times_chart(report), steps_chart(report)};
  doc::Chart throughput = throughput_chart(report);
  std::erase_if(throughput.panels, [](const doc::Panel& panel) {
    return std::ranges::all_of(std::get<doc::Plot>(panel).series,
                               [](const doc::Series& series) { return series.points.size() < 2; });
  });
  return {times_chart(report),   speedup_chart(report),  steps_chart(report),
          std::move(throughput), roofline_chart(report), error_chart(report)};
}

Blocks changes_of(const Comparison& comparison, OutputFormat format) {
  Blocks blocks;
  doc::Table table = change_table(comparison, format);
  if (!table.rows.empty()) {
    blocks = {doc::Heading{"Changes from " +
                           (comparison.options.is_race() ? comparison.options.versus : "the baseline")}};
    blocks.emplace_back(std::move(table));
  }
  if (format == OutputFormat::html && comparison.changes.size() >= kFewestCases)
    blocks.emplace_back(changes_chart(comparison));
  return blocks;
}

Blocks run_for_terminal(const Report& report, const Comparison* comparison) {
  Blocks blocks = disturbance_warning(report);
  append(blocks, {method_of(report), legend_of(report)});
  append(blocks, row_table(report, OutputFormat::terminal));
  append(blocks, summaries_of(report));
  append(blocks, standings_summary(report));
  append(blocks, problem_summary(report));
  if (comparison != nullptr) append(blocks, changes_of(*comparison, OutputFormat::terminal));
  blocks.emplace_back(totals_of(report, comparison));
  if (comparison != nullptr) append(blocks, {gate_remarks(*comparison), gate_totals(*comparison)});
  return blocks;
}

Blocks run_for_page(const Report& report, const Comparison* comparison, OutputFormat format) {
  Blocks blocks = comparison != nullptr ? gate_lead(*comparison, report) : disturbance_warning(report);
  if (comparison == nullptr) {
    blocks.emplace_back(run_totals(report));
    append(blocks, standings_summary(report));
  }
  append(blocks, problem_summary(report));
  if (comparison != nullptr) {
    append(blocks, changes_of(*comparison, format));
    append(blocks, standings_summary(report));
    blocks.emplace_back(totals_of(report, comparison));
  }
  append(blocks, origin_of(report));
  append(blocks, summaries_of(report));
  if (format == OutputFormat::html) append(blocks, page_charts(report));
  if (!report.rows.empty()) append(blocks, {doc::Heading{"Results"}, column_legend(report)});
  append(blocks, row_table(report, format));
  return blocks;
}

doc::Document run_document(const Report& report, const Comparison* comparison, OutputFormat format) {
  doc::Document document{.title = title_of(report, report.kind), .duration_s = report.duration_s};
  switch (format) {
    case OutputFormat::terminal: document.blocks = run_for_terminal(report, comparison); break;
    case OutputFormat::csv: document.blocks = row_table(report, format); break;
    case OutputFormat::junit:
      document.tests = row_tests(report);
      if (comparison != nullptr) append(document.tests, change_tests(*comparison));
      break;
    case OutputFormat::svg:
      document.blocks = charts_of(report);
      if (comparison != nullptr) document.blocks.emplace_back(changes_chart(*comparison));
      for (doc::Block& chart : document.blocks)
        std::get<doc::Chart>(chart).title += ", " + report.device.name;
      break;
    default: document.blocks = run_for_page(report, comparison, format);
  }
  return document;
}

doc::Document changes_document(const Comparison& comparison, const Report& current, OutputFormat format) {
  doc::Document document{.title = title_of(current, "compare"), .duration_s = current.duration_s};
  Blocks& blocks = document.blocks;
  switch (format) {
    case OutputFormat::terminal:
      blocks = disturbance_warning(current);
      append(blocks, changes_of(comparison, format));
      append(blocks, {gate_remarks(comparison), gate_totals(comparison)});
      break;
    case OutputFormat::csv: blocks.emplace_back(change_table(comparison, format)); break;
    case OutputFormat::junit: document.tests = change_tests(comparison); break;
    case OutputFormat::svg:
      blocks.emplace_back(changes_chart(comparison));
      append(blocks, charts_of(current));
      break;
    case OutputFormat::html: blocks = run_for_page(current, &comparison, format); break;
    default:
      blocks = gate_lead(comparison, current);
      append(blocks, changes_of(comparison, format));
      append(blocks, standings_summary(current));
      append(blocks, origin_of(current));
      append(blocks, speedup_summary(current));
  }
  return document;
}

}  // namespace

Presentation present(const Report& report) {
  return {[&] { return report_to_json(report); },
          [&](OutputFormat format) { return run_document(report, nullptr, format); }};
}

Presentation present(const Report& report, const Comparison& comparison) {
  return {[&] { return report_to_json(report, comparison); },
          [&](OutputFormat format) { return run_document(report, &comparison, format); }};
}

Presentation present_changes(const Comparison& comparison, const Report& current) {
  return {[&] { return comparison_to_json(comparison); },
          [&](OutputFormat format) { return changes_document(comparison, current, format); }};
}

}  // namespace fp8bench
