// What goes where. A terminal is read from its end, so the totals come last there, and first on a page.
#include "report/render/present.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "report/gate/json.hpp"
#include "report/record/groups.hpp"
#include "report/render/changes.hpp"
#include "report/render/charts.hpp"
#include "report/render/columns.hpp"
#include "report/render/summaries.hpp"

namespace fp8bench {
namespace {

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

Blocks marks_of(const Report& report) {
  if (!rows_where(report, [](const Row& row) { return row.verdict.sampled; }).empty())
    return {
        doc::Paragraph{"~ marks a figure from a sample. With `--sample false`, a gemm, linear, quantize or "
                       "dequantize is predicted whole.",
                       doc::Tone::muted}};
  if (!timed_both_ways(report)) return {};
  return {doc::Paragraph{fmt::format("{} Rates and roof are chained.", kLaunchingLegend), doc::Tone::muted}};
}

// What a reader must know before the figures.
Blocks legend_of(const Report& report) {
  Blocks blocks = marks_of(report);
  doc::List notes;
  for (const std::string& note : report.notes) notes.items.push_back({"Note: " + note, doc::Tone::muted});
  if (!notes.items.empty()) blocks.emplace_back(std::move(notes));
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

Blocks charts_of(const Report& report) {
  return {speedup_chart(report), throughput_chart(report), roofline_chart(report), steps_chart(report),
          error_chart(report)};
}

Blocks changes_of(const Comparison& comparison, OutputFormat format) {
  Blocks blocks;
  doc::Table table = change_table(comparison, format);
  if (!table.rows.empty()) {
    blocks = {doc::Heading{"Changes from the baseline"}};
    blocks.emplace_back(std::move(table));
  }
  if (format == OutputFormat::html) blocks.emplace_back(changes_chart(comparison));
  return blocks;
}

Blocks run_for_terminal(const Report& report, const Comparison* comparison) {
  Blocks blocks = disturbance_warning(report);
  blocks.emplace_back(method_of(report));
  append(blocks, legend_of(report));
  append(blocks, row_table(report, OutputFormat::terminal));
  append(blocks, summaries_of(report));
  append(blocks, problem_summary(report));
  if (comparison != nullptr) append(blocks, changes_of(*comparison, OutputFormat::terminal));
  blocks.emplace_back(totals_of(report, comparison));
  if (comparison != nullptr) append(blocks, {gate_remarks(*comparison), gate_totals(*comparison)});
  return blocks;
}

Blocks run_for_page(const Report& report, const Comparison* comparison, OutputFormat format) {
  Blocks blocks = comparison != nullptr ? gate_lead(*comparison, report) : disturbance_warning(report);
  if (comparison == nullptr) append(blocks, {run_totals(report), method_of(report)});
  append(blocks, problem_summary(report));
  if (comparison != nullptr) {
    append(blocks, changes_of(*comparison, format));
    append(blocks, {totals_of(report, comparison), method_of(report)});
  }
  append(blocks, legend_of(report));
  append(blocks, summaries_of(report));
  if (format == OutputFormat::html) append(blocks, charts_of(report));
  if (!report.rows.empty()) blocks.emplace_back(doc::Heading{"Results"});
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
      blocks.emplace_back(method_of(current));
      append(blocks, legend_of(current));
      append(blocks, speedup_summary(current));
  }
  return document;
}

}  // namespace

doc::Paragraph method_of(const Report& report) {
  std::vector<std::string> facts;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) facts.push_back(fmt::format("{} {}", name, value));
  };
  for (const auto& [key, value] : report.labels) add(key, value);
  if (const auto& timing = report.timing; timing && !report.device.is_cpu()) {
    facts.push_back(fmt::format("{} cache, {}, dependent launch {}", name_of(timing->cache),
                                name_of(timing->mode), timing->dependent_launch ? "on" : "off"));
  } else if (report.kind == "run") {
    if (report.fell_back) facts.emplace_back("no GPU was found");
    facts.emplace_back(report.device.is_cpu()
                           ? "errors predicted on the CPU: no kernel ran and nothing was timed"
                           : "not timed");
  }
  add("power limit", doc::number(report.device.power_limit_w, 0, " W").text);
  add("driver", report.device.driver);
  add("cuBLASLt", report.tool.cublaslt);
  add("fp8bench", report.tool.version);
  add(report.user_commit().empty() ? "commit" : "built from", report.tool.commit);
  add("started", report.started);
  return {joined(facts, "; "), doc::Tone::muted};
}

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
