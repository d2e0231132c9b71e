#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text/text.hpp"
#include "commands/bringup/json.hpp"
#include "commands/bringup/metrics.hpp"
#include "commands/bringup/present.hpp"
#include "commands/bringup/present_parts.hpp"
#include "commands/bringup/speed.hpp"

namespace fp8bench::bringup {
namespace {

using namespace doc;

constexpr std::size_t kTerminalRows = 40;
constexpr std::size_t kPageRows = 2000;
constexpr std::size_t kMostRankPoints = 400;

Paragraph summary_of(const Fleet& fleet) {
  std::map<Grade, std::size_t> counts;
  std::size_t outliers = 0;
  for (const FleetGpu& gpu : fleet.gpus) {
    ++counts[gpu.verdict];
    outliers += gpu.outlier ? 1 : 0;
  }
  const Grade grade = grade_of(fleet);
  return {
      fmt::format(
          "{}. Nodes: {}, and {} missing. GPUs: {} ({} PASS, {} WARN, {} UNDECIDED, {} FAIL). Outliers: {}.",
          name_of(grade), fleet.nodes, fleet.missing_nodes.size(), fleet.gpus.size(), counts[Grade::pass],
          counts[Grade::warn], counts[Grade::undecided], counts[Grade::fail], outliers),
      tone_of(grade)};
}

List node_findings(const Fleet& fleet, std::size_t most) {
  List list;
  if (!fleet.missing_nodes.empty()) {
    list.items.push_back({"No report from: " + joined(fleet.missing_nodes, ", "), Tone::warning});
  }
  const auto add_first = [&](const auto& items, const char* what, const auto& describe) {
    for (std::size_t at = 0; at < std::min(most, items.size()); ++at)
      list.items.push_back(describe(items[at]));
    if (items.size() > most)
      list.items.push_back(
          {fmt::format("More {}, which --json lists: {}", what, items.size() - most), Tone::muted});
  };
  add_first(fleet.troubled_nodes, "nodes with findings", [](const FleetNode& node) {
    return Paragraph{node.node + ": " + joined(node.reasons, "; "), tone_of(node.verdict)};
  });
  add_first(fleet.replaced_gpus, "replaced GPUs", [](const FleetGpu& gpu) {
    return Paragraph{fmt::format("{}: GPU {} ({}) was replaced after a {}", gpu.node, gpu.index, gpu.uuid,
                                 name_of(gpu.verdict)),
                     Tone::muted};
  });
  if (fleet.injected_reports > 0) {
    list.items.push_back(
        {fmt::format("Injected reports, left out: {}", fleet.injected_reports), Tone::muted});
  }
  if (fleet.superseded_gpus > 0) {
    list.items.push_back(
        {fmt::format("Results replaced by a later one for the same GPU: {}", fleet.superseded_gpus),
         Tone::muted});
  }
  return list;
}

Table groups_table(const std::vector<SpeedGroup>& groups) {
  Table table{.columns = {"Model", "GPUs", "Median TFLOPS", "Median GB/s", "Method"}};
  for (const SpeedGroup& group : groups) {
    table.rows.push_back({{describe_model(group.name, group.power_limit_w)},
                          number(static_cast<double>(group.gpus)),
                          number(group.tflops),
                          number(group.memory_gbps),
                          {group.method}});
  }
  return table;
}

Table ranking_table(const Fleet& fleet, std::size_t rows, bool with_identity) {
  Table table{.columns = {"Node", "GPU", "Verdict", "Rank", "TFLOPS", "Of median", "GB/s", "GB/s of median"},
              .main = true};
  if (with_identity) table.columns.insert(table.columns.end(), {"Model", "UUID", "Report"});
  table.columns.emplace_back("Reasons");
  if (with_identity) table.columns.insert(table.columns.end(), {"Serial", "PCI address"});
  for (std::size_t at = 0; at < rows; ++at) {
    const FleetGpu& gpu = fleet.gpus[at];
    std::vector<Cell> row{
        {gpu.node},         number(gpu.index),         cell_of(gpu.verdict),    number(gpu.rank),
        number(gpu.tflops), percent(gpu.tflops_share), number(gpu.memory_gbps), percent(gpu.memory_share)};
    if (with_identity)
      row.insert(row.end(), {{describe_model(gpu.name, gpu.power_limit_w)}, {gpu.uuid}, {gpu.file}});
    row.push_back({joined(gpu.reasons, "; ")});
    if (with_identity) row.insert(row.end(), {{gpu.card.serial.value_or("")}, {gpu.card.pci_address}});
    table.rows.push_back(std::move(row));
  }
  return table;
}

// What an operator needs to find the cards, and to return them.
void add_troubled_cards(Document& document, const Fleet& fleet, std::size_t most) {
  Table table{.columns = {"Node", "GPU", "Verdict", "Serial", "PCI address", "UUID"}};
  for (const FleetGpu& gpu : fleet.gpus) {
    if (gpu.verdict == Grade::pass || table.rows.size() == most) break;
    table.rows.push_back({{gpu.node},
                          number(gpu.index),
                          cell_of(gpu.verdict),
                          {gpu.card.serial.value_or("unknown")},
                          {gpu.card.pci_address},
                          {gpu.uuid}});
  }
  if (!table.rows.empty()) document.blocks.insert(document.blocks.end(), {Heading{"Troubled cards"}, table});
}

// The slowest GPUs, and an even sample of the rest.
Chart ranking_chart(const Fleet& fleet) {
  const auto ranked =
      std::count_if(fleet.gpus.begin(), fleet.gpus.end(), [](const FleetGpu& gpu) { return gpu.rank; });
  const auto step = static_cast<std::int64_t>(1 + ranked / kMostRankPoints);
  doc::Series dots{"GPUs", {}, Mark::dots};
  for (const FleetGpu& gpu : fleet.gpus) {
    if (!gpu.rank || !gpu.tflops_share) continue;
    if (*gpu.rank % step != 0 && *gpu.rank + std::int64_t{kMostRankPoints} <= ranked) continue;
    dots.points.push_back({static_cast<double>(*gpu.rank), 100 * *gpu.tflops_share,
                           fmt::format("{} GPU {}", gpu.node, gpu.index)});
  }
  Chart chart{"ranking", "Throughput by rank", "Each GPU against the median of its group."};
  if (dots.points.empty()) return chart;
  const double limit = 100 * (1 - kPeerLimits.warn);
  const doc::Series guide{
      "outliers are below", {{1, limit}, {static_cast<double>(ranked), limit}}, Mark::guide};
  chart.panels.emplace_back(Plot{"", {"rank"}, {"% of the median"}, {std::move(dots), guide}});
  return chart;
}

void add_tests(Document& document, const Fleet& fleet) {
  if (fleet.nodes == 0)
    document.tests.push_back(test_of("fleet", "reports", Grade::undecided, "no report counts"));
  for (const std::string& node : fleet.missing_nodes) {
    document.tests.push_back(test_of(node, "report", Grade::undecided, "the node sent no report"));
  }
  for (const FleetNode& node : fleet.troubled_nodes) {
    document.tests.push_back(test_of(node.node, "node", node.verdict, joined(node.reasons, "; ")));
  }
  for (const FleetGpu& gpu : fleet.gpus) {
    document.tests.push_back(
        test_of(gpu.node, fmt::format("GPU {}", gpu.index), gpu.verdict, joined(gpu.reasons, "; ")));
  }
}

std::size_t most_rows(OutputFormat format) {
  return format == OutputFormat::terminal ? kTerminalRows : kPageRows;
}

void add_ranking(Document& document, const Fleet& fleet, OutputFormat format) {
  const std::size_t most = format == OutputFormat::csv ? fleet.gpus.size() : most_rows(format);
  const std::size_t rows = std::min(most, fleet.gpus.size());
  document.blocks.emplace_back(ranking_table(fleet, rows, format == OutputFormat::csv));
  if (rows == fleet.gpus.size()) return;
  document.blocks.emplace_back(
      Paragraph{fmt::format("These are the worst {} of {}; -o FILE.csv and --json have them all.", rows,
                            fleet.gpus.size()),
                Tone::muted});
}

Document document_of(const Fleet& fleet, OutputFormat format) {
  Document document{"Fleet", {summary_of(fleet), node_findings(fleet, most_rows(format))}};
  if (!fleet.groups.empty()) {
    document.blocks.insert(document.blocks.end(), {groups_table(fleet.groups), ranking_chart(fleet)});
  }
  if (!fleet.gpus.empty() || format == OutputFormat::csv) add_ranking(document, fleet, format);
  add_troubled_cards(document, fleet, most_rows(format));
  if (format == OutputFormat::junit) add_tests(document, fleet);
  return document;
}

}  // namespace

Presentation present(const Fleet& fleet) {
  return {[&] { return to_json(fleet); }, [&](OutputFormat format) { return document_of(fleet, format); },
          [&] { return to_metrics(fleet); }};
}

Presentation present(const Baseline& baseline) {
  return {[&] { return to_json(baseline); },
          [&](OutputFormat /*format*/) {
            return Document{"Bring-up baseline", {groups_table(baseline)}};
          }};
}

}  // namespace fp8bench::bringup
