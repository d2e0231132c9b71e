#include "report/render/legend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "report/record/roles.hpp"
#include "report/record/speedups.hpp"

namespace fp8bench {
namespace {

std::string speedup_legend(const Report& report) {
  const Speedups speedups(report);
  if (!speedups.empty())
    return fmt::format("A speedup is the time of {} divided by the kernel's, and ± covers its 95% interval.",
                       speedups.name());
  if (report.versus.empty() || !std::ranges::any_of(report.rows, is_timed)) return "";
  return fmt::format("No time can be held against {}, so there are no speedups.", report.versus);
}

// A saved report may have only a chained time for some of our kernels.
std::string chained_only_legend(const Report& report) {
  const auto count = static_cast<std::size_t>(std::ranges::count_if(
      report.rows, [](const Row& row) { return row.is_ours() && is_timed(row) && !row.time_alone_us; }));
  if (count == 0 || !report.timing || !report.timing->dependent_launch) return "";
  return fmt::format(
      "Only the chained time was measured for {} of fp8bench's kernels, which flatters them.{}",
      counted(count, "result"), timed_both_ways(report) ? "" : std::string(" ") + kLaunchingLegend);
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
  add("PyTorch", report.tool.pytorch);
  add("Triton", report.tool.triton);
  add("fp8bench", report.tool.version);
  add(report.user_commit().empty() ? "commit" : "built from", report.tool.commit);
  add("started", report.started);
  return {joined(facts, "; "), doc::Tone::muted};
}

doc::List legend_of(const Report& report) {
  doc::List list;
  const auto add = [&](const std::string& text) {
    if (!text.empty()) list.items.push_back({text, doc::Tone::muted});
  };
  if (timed_both_ways(report))
    add(fmt::format("{} Every figure is of the time alone, unless it says chained.", kLaunchingLegend));
  add(chained_only_legend(report));
  add(speedup_legend(report));
  if (std::ranges::any_of(report.rows, [](const Row& row) { return is_timed(row) && is_expert_loop(row); }))
    add("cuBLASLt's loop of one GEMM for each expert is left out of the race, since no engine runs experts "
        "so.");
  if (std::ranges::any_of(report.rows, [](const Row& row) { return row.verdict.sampled; }))
    add("~ marks a figure from a sample. With `--sample false`, a gemm, linear, quantize or dequantize is "
        "predicted whole.");
  for (const std::string& note : report.notes) add("Note: " + note);
  return list;
}

doc::Paragraph column_legend(const Report& report) {
  std::string text =
      "The match says how closely a result agrees with the model of the tensor core. The error is the "
      "kernel's own "
      "relative error, and quant is what quantizing to FP8 costs.";
  if (std::ranges::any_of(report.rows, [](const Row& row) { return row.roofline_share.has_value(); }))
    text += " The roof is the least time that the GPU's measured rates allow, as a share of the time taken.";
  return {text, doc::Tone::muted};
}

}  // namespace fp8bench
