#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/text.hpp"
#include "commands/bringup/json.hpp"
#include "commands/bringup/link_rules.hpp"
#include "commands/bringup/metrics.hpp"
#include "commands/bringup/present.hpp"
#include "commands/bringup/present_parts.hpp"
#include "commands/bringup/rating.hpp"
#include "commands/bringup/speed.hpp"
#include "report/render/columns.hpp"

namespace fp8bench::bringup {
namespace {

using namespace doc;

constexpr std::size_t kMostTimelinePoints = 600;

// Such as "GPU 3", or "GPU 0, worker 2" where workers share it.
std::string label_of(const NodeReport& report, const GpuRecord& gpu) {
  if (!gpu.shared) return fmt::format("GPU {}", gpu.inventory.index);
  return fmt::format("GPU {}, worker {}", gpu.inventory.index, &gpu - report.gpus.data() + 1);
}

void add_summary(Document& document, const NodeReport& report) {
  const Grade grade = grade_of(report);
  const auto passed = std::count_if(report.gpus.begin(), report.gpus.end(),
                                    [](const GpuRecord& gpu) { return grade_of(gpu.checks) == Grade::pass; });
  const std::string count = report.gpus.empty()
                                ? "no GPU was tested"
                                : fmt::format("{} of {} tested GPUs passed", passed, report.gpus.size());
  document.blocks.emplace_back(Paragraph{
      fmt::format("{}: {}{}.", name_of(grade), count, report.complete ? "" : "; the run is incomplete"),
      tone_of(grade)});
  if (const Injection& injection = report.injection; injection.any()) {
    document.blocks.emplace_back(Paragraph{
        fmt::format("INJECTED: {}, so this report says nothing of the hardware.",
                    injection.sm ? fmt::format("SM {} was made to flip bits", *injection.sm)
                                 : fmt::format("a bit was flipped in byte {}", *injection.memory_offset)),
        Tone::warning});
  }
  List reasons;
  const auto add_reasons = [&](const std::string& prefix, const std::vector<Check>& checks) {
    for (const std::string& reason : reasons_of(checks)) {
      reasons.items.push_back({prefix + reason, tone_of(grade_of(checks))});
    }
  };
  add_reasons("", report.checks);
  for (const GpuRecord& gpu : report.gpus) add_reasons(label_of(report, gpu) + ": ", gpu.checks);
  document.blocks.emplace_back(std::move(reasons));
}

// CSV has room for one table only, so there it also says which GPU each row is, and why it has its verdict.
Table results_table(const NodeReport& report, bool for_csv) {
  Table table{.columns = {"GPU", "Verdict", "TFLOPS", "Of unchecked", "GB/s", "MHz", "W", "°C", "SMs",
                          "Passes", "Mismatches"},
              .main = true};
  if (for_csv) table.columns.insert(table.columns.end(), {"Node", "Name", "UUID", "Injected", "Reasons"});
  table.columns.insert(table.columns.end(), {"Of peak", "GB/s of peak"});
  for (const GpuRecord& gpu : report.gpus) {
    std::vector<Cell> row{{label_of(report, gpu)},
                          cell_of(grade_of(gpu.checks)),
                          number(sustained(gpu.series.tflops)),
                          percent(share_of_unchecked(gpu)),
                          number(gpu.memory_gbps),
                          number(sustained(gpu.series.sm_clock_mhz)),
                          number(sustained(gpu.series.power_w)),
                          number(sustained(gpu.series.temperature_c))};
    const Corruption found = gpu.corruption.value_or(Corruption{});
    row.push_back(number(found.sms_covered, 0, fmt::format("/{}", gpu.inventory.sm_count)));
    row.push_back(whole_cell(found.passes));
    row.push_back(gpu.corruption ? whole_cell(found.mismatches) : Cell{});
    if (for_csv) {
      row.insert(row.end(), {{report.node},
                             {gpu.inventory.name},
                             {gpu.inventory.uuid},
                             {report.injection.any() ? "yes" : "no"},
                             {joined(reasons_of(gpu.checks), "; ")}});
    }
    row.insert(row.end(), {percent(share_of_peak_tflops(gpu)), percent(share_of_peak_gbps(gpu))});
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table reach_table(const NodeReport& report) {
  Table table{.columns = {"GPU", "GB tested", "Sweeps", "Other passes", "PCIe", "GB/s to host", "From host",
                          "NVLinks", "GB/s to a GPU"}};
  for (const GpuRecord& gpu : report.gpus) {
    if (!gpu.links) continue;
    const Links& links = *gpu.links;
    double passes = 0;
    for (const LoadResult& load : gpu.loads) passes += static_cast<double>(load.passes);
    table.rows.push_back({{label_of(report, gpu)},
                          number(static_cast<double>(gpu.memory_tested_bytes.value_or(0)) / 1e9, 1),
                          whole_cell(gpu.memory.value_or(MemoryTest{}).sweeps),
                          number(passes),
                          {describe_pcie(links)},
                          number(links.to_host_gbps),
                          number(links.from_host_gbps),
                          number(links.nvlinks),
                          number(links.to_peer_gbps)});
  }
  return table;
}

std::string describe_test(const NodeReport& report) {
  const std::string& method = report.gpus.front().method;
  std::vector<std::string> passed;
  for (const Check& check : report.gpus.front().checks) {
    const auto has_passed = [&](const GpuRecord& gpu) {
      const auto found = std::ranges::find(gpu.checks, check.name, &Check::name);
      return found != gpu.checks.end() && found->status == CheckStatus::pass;
    };
    if (std::ranges::all_of(report.gpus, has_passed)) passed.push_back(check.name);
  }
  return fmt::format("Started {}{}; took {:.0f} s{}.{} Not tested: {}.", report.started,
                     report.seed ? fmt::format(" with --seed {}", *report.seed) : "", report.duration_s,
                     method.empty() ? "" : "; the burn was " + method,
                     grade_of(report) == Grade::pass ? " This PASS covers: " + joined(passed) + "." : "",
                     joined(report.not_tested));
}

std::string describe_gpu(const Inventory& gpu) {
  const auto state = [](std::optional<bool> on) { return !on ? "unknown" : *on ? "on" : "off"; };
  return fmt::format("{}, {}, serial {}, PCI {}, {} SMs, driver {}, ECC {}, MIG {}",
                     describe_model(gpu.name, gpu.power_limit_w), gpu.uuid, gpu.serial.value_or("unknown"),
                     gpu.pci_address, gpu.sm_count, gpu.driver.empty() ? "unknown" : gpu.driver,
                     state(gpu.ecc), state(gpu.mig));
}

Table inventory_table(const NodeReport& report) {
  Table table{.columns = {"GPU", "Card"}};
  for (const GpuRecord& gpu : report.gpus)
    table.rows.push_back({{label_of(report, gpu)}, {describe_gpu(gpu.inventory)}});
  return table;
}

Table checks_table(const NodeReport& report) {
  Table table{.columns = {"GPU", "Check", "Status", "Detail"}};
  for (const GpuRecord& gpu : report.gpus) {
    for (const Check& check : gpu.checks) {
      const Tone tone = check.status == CheckStatus::skip ? Tone::muted : tone_of(grade_of({check}));
      table.rows.push_back({{label_of(report, gpu)},
                            {check.name},
                            {std::string(name_of(check.status)), {}, tone},
                            {check.detail}});
    }
  }
  return table;
}

// A long run keeps the lowest and the highest reading of each stretch, so that no dip or peak is lost.
std::vector<Point> points_of(const std::vector<double>& time_s, const std::vector<double>& readings) {
  std::vector<Point> all;
  for (std::size_t at = 0; at < readings.size(); ++at) {
    if (!std::isnan(readings[at])) all.push_back({time_s[at], readings[at]});
  }
  if (all.size() <= kMostTimelinePoints) return all;
  std::vector<Point> kept;
  const auto stretch = ceil_div(std::ssize(all), kMostTimelinePoints / 2);
  for (auto from = all.begin(); from != all.end();) {
    const auto to = from + std::min(stretch, all.end() - from);
    const auto [low, high] =
        std::minmax_element(from, to, [](const Point& a, const Point& b) { return a.y < b.y; });
    kept.insert(kept.end(), {*std::min(low, high), *std::max(low, high)});
    from = to;
  }
  return kept;
}

Chart series_chart(const NodeReport& report) {
  Chart chart{"series", "The burn, second by second",
              "Throughput includes the time that the comparisons take."};
  const auto add_panel = [&](const char* title, const char* unit, std::vector<double> Series::*list) {
    Plot plot{title, {"seconds"}, {unit}};
    for (const GpuRecord& gpu : report.gpus) {
      std::vector<Point> points = points_of(gpu.series.time_s, gpu.series.*list);
      const Mark mark = points.size() > 1 ? Mark::line : Mark::dots;
      if (!points.empty()) plot.series.push_back({label_of(report, gpu), std::move(points), mark});
    }
    if (!plot.series.empty()) chart.panels.emplace_back(std::move(plot));
  };
  add_panel("Throughput", "TFLOPS", &Series::tflops);
  add_panel("SM clock", "MHz", &Series::sm_clock_mhz);
  add_panel("Power", "W", &Series::power_w);
  add_panel("Temperature", "°C", &Series::temperature_c);
  return chart;
}

void add_tests(Document& document, const NodeReport& report, const std::string& suite,
               const std::vector<Check>& checks) {
  for (const Check& check : checks) {
    TestCase test = test_of(suite + (report.injection.any() ? " (injected)" : ""), check.name,
                            grade_of({check}), check.detail);
    if (check.status == CheckStatus::skip || check.status == CheckStatus::unknown) {
      test.result = Status::skip;
      test.message = check.detail;
    }
    document.tests.push_back(std::move(test));
  }
}

Document document_of(const NodeReport& report, OutputFormat format) {
  Document document{.title = "Bring-up of " + report.node, .duration_s = report.duration_s};
  add_summary(document, report);
  if (!report.gpus.empty() || format == OutputFormat::csv) {
    document.blocks.emplace_back(results_table(report, format == OutputFormat::csv));
  }
  if (Table reach = reach_table(report); !reach.rows.empty()) document.blocks.emplace_back(std::move(reach));
  if (Chart chart = series_chart(report); !chart.panels.empty())
    document.blocks.emplace_back(std::move(chart));
  if (!report.gpus.empty()) {
    document.blocks.insert(document.blocks.end(), {Heading{"Inventory"}, inventory_table(report)});
    if (format != OutputFormat::terminal) {
      document.blocks.insert(document.blocks.end(), {Heading{"Checks"}, checks_table(report)});
    }
    document.blocks.emplace_back(Paragraph{describe_test(report), Tone::muted});
  }
  add_tests(document, report, report.node, report.checks);
  for (const GpuRecord& gpu : report.gpus) {
    add_tests(document, report, report.node + " " + label_of(report, gpu), gpu.checks);
  }
  return document;
}

}  // namespace

Presentation present(const NodeReport& report) {
  return {[&] { return to_json(report); }, [&](OutputFormat format) { return document_of(report, format); },
          [&] { return to_metrics(report); }};
}

}  // namespace fp8bench::bringup
