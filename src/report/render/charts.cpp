#include "report/render/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/render/thin.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kMostPanels = 12;

// In -0.5 to 0.5, and the same in every rendering, so that equal errors do not hide each other.
double jitter(std::size_t index) { return std::fmod(0.5 + 0.618034 * static_cast<double>(index), 1.0) - 0.5; }

// In this order they get fitting colours.
constexpr std::array kChangeKinds{"same", "undecided", "faster", "informs only", "regressed"};

std::size_t kind_of(const RowChange& row) {
  if (!row.gated) return 3;
  if (is_regression(row.change)) return 4;
  return row.change == Change::undecided ? 1 : row.change == Change::faster ? 2 : 0;
}

}  // namespace

doc::Chart steps_chart(const Report& report) {
  doc::Chart chart{"steps", "Time by step", "Each part is what one launch adds to the time alone."};
  RowList rows = headline_rows(report);
  std::erase_if(rows, [](const Row* row) { return row->steps.empty(); });
  std::vector<RowGroup> cases = group_by(rows, &Row::id);
  thin(cases, kMostPanels, chart);
  std::map<std::string, std::size_t> kinds;
  for (const RowGroup& of_case : cases) {
    doc::Bars panel{of_case.name, "µs"};
    for (const Row* row : of_case.rows) {
      doc::Bar& bar = panel.bars.emplace_back(doc::Bar{row->kernel});
      for (const StepTime& step : row->steps)
        bar.segments.push_back(
            {step.name, kinds.try_emplace(step.name, kinds.size()).first->second, step.time_us});
    }
    chart.panels.emplace_back(std::move(panel));
  }
  return chart;
}

doc::Chart error_chart(const Report& report) {
  doc::Chart chart{"error", "Error by granularity",
                   "Relative L2 errors: quantizing's against the unquantized data, and the kernel's against "
                   "the exact product."};
  const RowList rows = rows_where(
      report, [](const Row& row) { return row.verdict.accuracy && row.role != Row::Role::unquantized; });
  if (std::any_of(rows.begin(), rows.end(), [](const Row* row) { return row->verdict.sampled; }))
    chart.caption += " Some come from samples.";
  doc::Plot plot{"", {"granularity"}, {"relative error", true}};
  plot.series = {{"quantizing", {}, doc::Mark::dots},
                 {"kernel, precise", {}, doc::Mark::dots},
                 {"kernel, fast", {}, doc::Mark::dots}};
  for (RowGroup& group : group_by(rows, [](const Row& row) { return text_field(row, "granularity"); })) {
    thin(group.rows, kMostPoints / 2, chart);
    const auto add = [&](std::size_t series, const Row& row, std::optional<double> error) {
      if (!(error > 0)) return;
      std::vector<doc::Point>& points = plot.series[series].points;
      const double offset = 0.24 * (static_cast<double>(series) - 1) + 0.16 * jitter(points.size());
      points.push_back(
          {static_cast<double>(plot.categories.size()) + offset, *error,
           fmt::format("{}, {}: {}{:.1e}", row.id, row.kernel, sample_mark(row.verdict.sampled), *error)});
    };
    for (const Row* row : group.rows) {
      add(0, *row, row->verdict.accuracy->quantization_error);
      add(text_field(*row, "accumulate") == name_of(Accumulate::fast) ? 2 : 1, *row,
          row->verdict.accuracy->kernel_error);
    }
    plot.categories.push_back(group.name);
  }
  std::erase_if(plot.series, [](const doc::Series& series) { return series.points.empty(); });
  if (!plot.series.empty()) chart.panels.emplace_back(std::move(plot));
  return chart;
}

doc::Chart changes_chart(const Comparison& comparison) {
  doc::Chart chart{"changes", "Change in time",
                   "Each dot is one time of one kernel on one case. Higher is slower."};
  std::vector<doc::Series> series;
  series.reserve(kChangeKinds.size() + 1);
  for (const char* kind : kChangeKinds) series.push_back({kind, {}, doc::Mark::dots});
  const double limit = 100 * comparison.options.max_slowdown;
  doc::Series guide{fmt::format("limit: {:g}%", limit), {{HUGE_VAL, limit}, {0, limit}}, doc::Mark::guide};
  for (const RowChange& row : comparison.changes) {
    for (const auto& [ratio, was_us, way] :
         {std::tuple(row.time_alone_ratio, row.baseline_alone_us, ""),
          {row.time_ratio, row.baseline_us, row.time_alone_ratio ? " chained" : ""}}) {
      if (!ratio || !was_us) continue;
      const double percent = 100 * (*ratio - 1);
      series[kind_of(row)].points.push_back(
          {*was_us, percent, fmt::format("{}, {}{}: {:+.1f}%", row.id, row.kernel, way, percent)});
      guide.points[0].x = std::min(guide.points[0].x, *was_us / 1.2);
      guide.points[1].x = std::max(guide.points[1].x, *was_us * 1.2);
    }
  }
  if (guide.points[1].x == 0) return chart;
  for (doc::Series& each : series) {
    thin(each.points, kMostPoints, chart);
    // An empty series stays, without a legend, so that each kind keeps its colour.
    if (each.points.empty()) each.name.clear();
  }
  series.push_back(std::move(guide));
  chart.panels.emplace_back(doc::Plot{
      "",
      {(comparison.options.is_race() ? comparison.options.versus : "baseline") + "'s time, µs", true},
      {"change, %"},
      std::move(series)});
  return chart;
}

}  // namespace fp8bench
