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

namespace fp8bench {
namespace {

constexpr std::size_t kMostPanels = 12;
constexpr std::size_t kMostPoints = 1000;  // of a series
constexpr std::size_t kMostHeatColumns = 12;
constexpr std::size_t kMostHeatRows = 24;

// Keeps evenly spaced items of a sweep too large to draw, and says so in the chart's caption.
template <class T>
void thin(std::vector<T>& items, std::size_t most, doc::Chart& chart) {
  if (items.size() <= most) return;
  for (std::size_t index = 1; index < most; ++index)
    items[index] = T(items[index * (items.size() - 1) / (most - 1)]);
  items.resize(most);
  constexpr std::string_view kRemark = " Only an even sample of this large sweep is drawn.";
  if (!chart.caption.ends_with(kRemark)) chart.caption += kRemark;
}

// N and K, or M and 0.
using Sizes = std::pair<std::int64_t, std::int64_t>;
Sizes m_of(const Row& row) { return {whole_field(row, "m"), 0}; }
Sizes nk_of(const Row& row) { return {whole_field(row, "n"), whole_field(row, "k")}; }

using SizeGroup = std::pair<Sizes, RowList>;

// In ascending order.
std::vector<SizeGroup> by_size(const RowList& rows, Sizes (*sizes_of)(const Row&)) {
  std::map<Sizes, RowList> groups;
  for (const Row* row : rows) groups[sizes_of(*row)].push_back(row);
  return {groups.begin(), groups.end()};
}

// Of the report's ways, those for which the rows have figures of their own.
std::vector<Launching> ways_of(const RowList& rows, bool both_ways) {
  const auto has_alone = [](const Row* row) { return row->time_alone_us.has_value(); };
  if (both_ways && std::any_of(rows.begin(), rows.end(), has_alone))
    return {Launching::alone, Launching::chained};
  return {Launching::chained};
}

std::string named_for(const std::string& name, Launching way, const std::vector<Launching>& ways) {
  return ways.size() == 1 ? name : fmt::format("{} {}", name, word_for(way));
}

// A row's rates are those of its chained time.
std::optional<double> rate_of(const Row& row, std::optional<double> Row::*rate, Launching way) {
  if (!(row.*rate) || !(median_us(row, way) > 0)) return std::nullopt;
  return *(row.*rate) * row.time_us->median / *median_us(row, way);
}

doc::Chart chart_of_times(const Report& report, doc::Chart chart) {
  if (timed_both_ways(report)) chart.caption.append(" ").append(kLaunchingLegend);
  if (report.disturbed()) chart.caption += " Disturbed cases are left out.";
  return chart;
}

doc::HeatMap heat_map(const RowGroup& group, const std::vector<Launching>& ways, doc::Chart& chart) {
  doc::HeatMap map{.corner = "N × K \\ M"};
  std::vector<SizeGroup> columns = by_size(group.rows, m_of);
  std::vector<SizeGroup> shapes = by_size(group.rows, nk_of);
  thin(columns, kMostHeatColumns, chart);
  thin(shapes, kMostHeatRows, chart);
  std::vector<std::string> means;
  for (const Launching way : ways) {
    means.push_back(named_for(doc::number(mean_speedup(group.rows, way), 2, "×").text, way, ways));
    if (ways.size() > 1) map.parts.emplace_back(word_for(way));
    for (const SizeGroup& column : columns) map.columns.push_back(std::to_string(column.first.first));
  }
  map.title = group.name + ": " + joined(means);
  for (const auto& [shape, rows] : shapes) {
    map.rows.push_back(fmt::format("{} × {}", shape.first, shape.second));
    for (const Launching way : ways) {
      for (const SizeGroup& column : columns) {
        RowList cell = rows;
        std::erase_if(cell, [&](const Row* row) { return m_of(*row) != column.first; });
        map.ratios.push_back(mean_speedup(cell, way));
      }
    }
  }
  return map;
}

// The least time that the ceilings allow, as a rate, across the plot's points.
doc::Series roof_over(const doc::Plot& plot, const Ceilings& ceilings) {
  const double ridge = 1000 * ceilings.fp8_tflops / ceilings.memory_gbps;
  double least = ridge / 2;
  double most = ridge * 2;
  for (const doc::Series& series : plot.series) {
    for (const doc::Point& point : series.points) {
      least = std::min(least, point.x);
      most = std::max(most, point.x);
    }
  }
  return {fmt::format("ceilings: {:.0f} GB/s, {:.0f} TFLOPS", ceilings.memory_gbps, ceilings.fp8_tflops),
          {{least, ceilings.fp8_tflops * least / ridge},
           {ridge, ceilings.fp8_tflops},
           {most, ceilings.fp8_tflops}},
          doc::Mark::guide};
}

// Each M goes whole to the one side or the other, so that its mean is over the same shapes as its
// neighbours'.
RowList rows_bound_by(const RowList& rows, bool compute) {
  RowList found;
  for (const auto& [m, same_m] : by_size(rows, m_of)) {
    if (is_compute_bound(mean_of(same_m, &Row::tflops), mean_of(same_m, &Row::gbps)) == compute)
      found.insert(found.end(), same_m.begin(), same_m.end());
  }
  return found;
}

doc::Plot throughput_plot(const RowGroup& mode, bool compute, bool both_ways, doc::Chart& chart) {
  doc::Plot plot{mode.name, {"M", true}, {compute ? "TFLOPS" : "GB/s"}};
  const auto line_of = [](const Row& row) {
    if (row.tflops) return contender_of(row);
    return text_field(row, "granularity") + (row.role == Row::Role::own ? "" : ", " + contender_of(row));
  };
  for (const RowGroup& contender : group_by(mode.rows, line_of)) {
    const std::vector<Launching> ways = ways_of(contender.rows, both_ways);
    for (const Launching way : ways) {
      doc::Series series{named_for(contender.name, way, ways)};
      for (const auto& [m, rows] : by_size(contender.rows, m_of)) {
        const std::optional<double> rate = mean_of(
            rows, [&](const Row& row) { return rate_of(row, compute ? &Row::tflops : &Row::gbps, way); });
        if (!rate) continue;
        series.points.push_back(
            {static_cast<double>(m.first), *rate,
             fmt::format("{} at M = {}: {:.4g} {}", series.name, m.first, *rate, plot.y.label)});
      }
      thin(series.points, kMostPoints, chart);
      plot.series.push_back(std::move(series));
    }
  }
  return plot;
}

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

doc::Chart speedup_chart(const Report& report) {
  doc::Chart chart = chart_of_times(report, {"speedup", "Speedup over cuBLASLt by shape",
                                             "cuBLASLt's time over the kernel's. Blue is faster and orange "
                                             "is slower. Titles give geometric means."});
  RowList rows = headline_rows(report);
  std::erase_if(rows, [](const Row* row) { return !(row->speedup > 0) || row->is_library(); });
  std::vector<RowGroup> groups = group_by(rows, [](const Row& row) {
    return row.role == Row::Role::own ? mode_of(row) : contender_of(row) + ", " + mode_of(row);
  });
  thin(groups, kMostPanels, chart);
  const bool both_ways = timed_both_ways(report);
  for (const RowGroup& group : groups)
    chart.panels.emplace_back(heat_map(group, ways_of(group.rows, both_ways), chart));
  return chart;
}

doc::Chart roofline_chart(const Report& report) {
  doc::Chart chart = chart_of_times(
      report, {"roofline", "Roofline", "Each dot is one GEMM. Bytes count each input and output once."});
  RowList rows = headline_rows(report);
  std::erase_if(rows, [](const Row* row) { return !(row->tflops > 0 && row->gbps > 0); });
  if (rows.empty()) return chart;
  doc::Plot plot{"", {"FLOP per byte", true}, {"TFLOPS", true}};
  for (RowGroup& contender : group_by(rows, contender_of)) {
    thin(contender.rows, kMostPoints, chart);
    const std::vector<Launching> ways = ways_of(contender.rows, timed_both_ways(report));
    for (const Launching way : ways) {
      doc::Series& series =
          plot.series.emplace_back(doc::Series{named_for(contender.name, way, ways), {}, doc::Mark::dots});
      for (const Row* row : contender.rows) {
        const std::optional<double> tflops = rate_of(*row, &Row::tflops, way);
        if (!tflops) continue;
        series.points.push_back({1000 * *row->tflops / *row->gbps, *tflops,
                                 fmt::format("{}, {}: {:.4g} TFLOPS", row->id, series.name, *tflops)});
      }
    }
  }
  const std::optional<Ceilings>& ceilings = report.device.ceilings;
  if (ceilings && ceilings->fp8_tflops > 0 && ceilings->memory_gbps > 0)
    plot.series.push_back(roof_over(plot, *ceilings));
  chart.panels.emplace_back(std::move(plot));
  return chart;
}

doc::Chart throughput_chart(const Report& report) {
  doc::Chart chart = chart_of_times(
      report,
      {"throughput", "Throughput against M",
       "Each point is the geometric mean of the cases with that M: in GB/s where memory binds them."});
  // Work without FLOP has no baseline to stand beside, so its granularities share a panel.
  std::vector<RowGroup> modes = group_by(headline_rows(report), [](const Row& row) {
    return row.tflops ? mode_of(row) : text_field(row, "op");
  });
  // A mode with one M draws no line, so it is shown only where there is nothing better.
  const auto has_one_m = [](const RowGroup& mode) { return by_size(mode.rows, m_of).size() == 1; };
  if (!std::all_of(modes.begin(), modes.end(), has_one_m)) std::erase_if(modes, has_one_m);
  thin(modes, kMostPanels, chart);
  const bool both_ways = timed_both_ways(report);
  for (const bool compute : {false, true}) {
    for (const RowGroup& mode : modes) {
      const RowGroup part{mode.name, rows_bound_by(mode.rows, compute)};
      if (!part.rows.empty()) chart.panels.emplace_back(throughput_plot(part, compute, both_ways, chart));
    }
  }
  return chart;
}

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
         {std::tuple(row.time_alone_ratio, row.baseline_alone_us, " alone"),
          {row.time_ratio, row.baseline_us, ""}}) {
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
  chart.panels.emplace_back(doc::Plot{"", {"baseline's time, µs", true}, {"change, %"}, std::move(series)});
  return chart;
}

}  // namespace fp8bench
