#include "report/render/speed_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/record/groups.hpp"
#include "report/record/speedups.hpp"
#include "report/render/columns.hpp"
#include "report/render/thin.hpp"

namespace fp8bench {
namespace {

constexpr std::size_t kMostShapes = 72;
constexpr std::size_t kMostModes = 12;
constexpr std::size_t kMostBars = 24;
constexpr std::size_t kMostHeatColumns = 12;
constexpr std::size_t kMostHeatRows = 24;
constexpr std::size_t kFewestJoined = 3;  // values of M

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

// A contender has one colour in all charts.
class Colours {
 public:
  explicit Colours(const RowList& rows) {
    for (const Row* row : rows) kinds_.try_emplace(contender_of(*row), kinds_.size());
  }
  [[nodiscard]] std::size_t of(const Row& row) const { return kinds_.at(contender_of(row)); }

 private:
  std::map<std::string, std::size_t> kinds_;
};

doc::Chart chart_of_times(const Report& report, doc::Chart chart) {
  if (report.disturbed()) chart.caption += " Disturbed cases are left out.";
  return chart;
}

// The geometric mean of a figure at each M.
doc::Series series_over_m(const RowGroup& group,
                          const std::function<std::optional<double>(const Row&)>& figure,
                          const std::string& unit, doc::Chart& chart) {
  doc::Series series{group.name};
  for (const auto& [m, rows] : by_size(group.rows, m_of)) {
    if (const std::optional<double> mean = mean_of(rows, figure)) {
      series.points.push_back({static_cast<double>(m.first), *mean,
                               fmt::format("{} at M = {}: {:.4g} {}", group.name, m.first, *mean, unit)});
    }
  }
  thin(series.points, kMostPoints, chart);
  return series;
}

// Such as "gemm block precise bf16, N 4096, K 7168".
std::string shape_name(const Row& row) {
  const auto [n, k] = nk_of(row);
  return fmt::format("{}{}, K {}", settings_of(row), n > 0 ? fmt::format(", N {}", n) : "", k);
}

doc::Plot time_lines(const RowGroup& shape, const Colours& colours, doc::Chart& chart) {
  constexpr double kWidestLinearRange = 8;
  const auto [least, most] =
      std::ranges::minmax(shape.rows, {}, [](const Row* row) { return leading_us(*row); });
  doc::Plot plot{
      shape.name, {"M", true, true}, {"µs", leading_us(*most) > kWidestLinearRange * *leading_us(*least)}};
  for (const RowGroup& contender : group_by(shape.rows, contender_of)) {
    plot.series.push_back(series_over_m(contender, leading_us, "µs", chart));
    plot.series.back().kind = colours.of(*contender.rows.front());
  }
  return plot;
}

// Of one case's contenders, or of one contender's cases. The fastest comes first.
doc::Bars time_bars(RowGroup race, const Colours& colours, const Speedups& speedups, doc::Chart& chart) {
  std::stable_sort(race.rows.begin(), race.rows.end(),
                   [](const Row* left, const Row* right) { return leading_us(*left) < leading_us(*right); });
  thin(race.rows, kMostBars, chart);
  doc::Bars panel{race.name, "µs"};
  for (const Row* row : race.rows) {
    // The title of a contender's cases has their op already.
    const std::string name = row->id == race.name ? row->kernel : row->id.substr(row->id.find('/') + 1);
    std::string label = time_cell(leading_us(*row)).text + " µs";
    if (speedups.is_compared(*row) && speedups.versus(*row) != row)
      label += fmt::format(", {:.2f}×", speedups.alone(*row)->median);
    panel.bars.push_back({name, {{"", colours.of(*row), *leading_us(*row)}}, label});
  }
  return panel;
}

doc::HeatMap heat_map(const RowGroup& group, const Speedups& speedups, doc::Chart& chart) {
  doc::HeatMap map{fmt::format("{}: {:.2f}×", group.name, speedups.mean(group.rows)->median), "N × K \\ M"};
  std::vector<SizeGroup> columns = by_size(group.rows, m_of);
  std::vector<SizeGroup> shapes = by_size(group.rows, nk_of);
  thin(columns, kMostHeatColumns, chart);
  thin(shapes, kMostHeatRows, chart);
  for (const SizeGroup& column : columns) map.columns.push_back(std::to_string(column.first.first));
  for (const auto& [shape, rows] : shapes) {
    map.rows.push_back(fmt::format("{} × {}", shape.first, shape.second));
    for (const SizeGroup& column : columns) {
      RowList cell = rows;
      std::erase_if(cell, [&](const Row* row) { return m_of(*row) != column.first; });
      const std::optional<MedianEstimate> mean = speedups.mean(cell);
      map.ratios.push_back(mean ? std::optional(mean->median) : std::nullopt);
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

// A line between the means of different shapes would show a slope that no shape has.
bool has_same_shapes_at_each_m(const RowList& rows) {
  std::set<std::set<Sizes>> kinds;
  for (const auto& [m, same_m] : by_size(rows, m_of)) {
    std::set<Sizes> shapes;
    for (const Row* row : same_m) shapes.insert(nk_of(*row));
    kinds.insert(std::move(shapes));
  }
  return kinds.size() == 1;
}

doc::Plot throughput_plot(const RowGroup& mode, bool compute, const Colours& colours, doc::Chart& chart) {
  doc::Plot plot{mode.name, {"M", true, true}, {compute ? "TFLOPS" : "GB/s"}};
  const auto line_of = [](const Row& row) {
    if (row.tflops) return contender_of(row);
    return text_field(row, "granularity") + (row.role == Row::Role::own ? "" : ", " + contender_of(row));
  };
  const auto rate_of = [&](const Row& row) { return leading_rate(row, compute ? &Row::tflops : &Row::gbps); };
  for (const RowGroup& contender : group_by(mode.rows, line_of)) {
    doc::Series& series = plot.series.emplace_back(series_over_m(contender, rate_of, plot.y.label, chart));
    if (contender.rows.front()->tflops) series.kind = colours.of(*contender.rows.front());
    if (!has_same_shapes_at_each_m(contender.rows)) series.mark = doc::Mark::dots;
  }
  return plot;
}

// The loop over experts would squeeze the real race into a corner.
RowList drawn_rows(const Report& report) {
  RowList rows = headline_rows(report);
  std::erase_if(rows, [](const Row* row) { return !is_comparable(*row); });
  return rows;
}

}  // namespace

doc::Chart times_chart(const Report& report) {
  doc::Chart chart = chart_of_times(report, {"times", "Time by shape", "Less is faster."});
  const RowList rows = drawn_rows(report);
  const Colours colours(rows);
  const Speedups speedups(report);
  std::vector<RowGroup> lines;
  std::vector<RowGroup> bars;
  RowList lone;  // a panel with one bar would compare nothing
  for (const RowGroup& shape : group_by(rows, shape_name)) {
    if (by_size(shape.rows, m_of).size() >= kFewestJoined) {
      lines.push_back(shape);
      continue;
    }
    for (const RowGroup& race : group_by(shape.rows, &Row::id))
      race.rows.size() > 1 ? bars.push_back(race) : lone.push_back(race.rows.front());
  }
  if (!speedups.empty() && !bars.empty())
    chart.caption += fmt::format(" A bar ends with its speedup over {}.", speedups.name());
  for (const RowGroup& kind :
       group_by(lone, [](const Row& row) { return contender_of(row) + ", " + mode_of(row); }))
    bars.push_back(kind);
  thin(lines, kMostShapes, chart);
  thin(bars, kMostShapes, chart);
  for (const RowGroup& shape : lines) chart.panels.emplace_back(time_lines(shape, colours, chart));
  for (const RowGroup& race : bars) chart.panels.emplace_back(time_bars(race, colours, speedups, chart));
  return chart;
}

doc::Chart speedup_chart(const Report& report) {
  const Speedups speedups(report);
  doc::Chart chart = chart_of_times(
      report,
      {"speedup",
       speedups.empty() ? "Speedup by shape" : fmt::format("Speedup over {} by shape", speedups.name()),
       "Blue is faster and orange is slower. Titles give geometric means."});
  RowList rows = drawn_rows(report);
  std::erase_if(rows, [&](const Row* row) { return !speedups.is_compared(*row); });
  std::vector<RowGroup> groups = group_by(rows, [&](const Row& row) {
    return fmt::format("{}, {}{}", contender_of(row), mode_of(row),
                       speedups.is_mixed() ? ", over " + speedups.name(row) : "");
  });
  // One that is always the fastest would have a map of ones.
  std::erase_if(groups, [&](const RowGroup& group) {
    return std::ranges::all_of(group.rows, [&](const Row* row) { return speedups.versus(*row) == row; });
  });
  thin(groups, kMostModes, chart);
  for (const RowGroup& group : groups) chart.panels.emplace_back(heat_map(group, speedups, chart));
  return chart;
}

doc::Chart throughput_chart(const Report& report) {
  doc::Chart chart = chart_of_times(
      report,
      {"throughput", "Throughput against M",
       "Each point is the geometric mean of the cases with that M: in GB/s where memory binds them."});
  const RowList rows = drawn_rows(report);
  const Colours colours(rows);
  // Work without FLOP has no baseline to stand beside, so its granularities share a panel.
  std::vector<RowGroup> modes =
      group_by(rows, [](const Row& row) { return row.tflops ? mode_of(row) : text_field(row, "op"); });
  // A mode with one M draws no line, so it is shown only where there is nothing better.
  const auto has_one_m = [](const RowGroup& mode) { return by_size(mode.rows, m_of).size() == 1; };
  if (!std::all_of(modes.begin(), modes.end(), has_one_m)) std::erase_if(modes, has_one_m);
  thin(modes, kMostModes, chart);
  for (const bool compute : {false, true}) {
    for (const RowGroup& mode : modes) {
      const RowGroup part{mode.name, rows_bound_by(mode.rows, compute)};
      if (!part.rows.empty()) chart.panels.emplace_back(throughput_plot(part, compute, colours, chart));
    }
  }
  return chart;
}

doc::Chart roofline_chart(const Report& report) {
  doc::Chart chart = chart_of_times(
      report, {"roofline", "Roofline", "Each dot is one result. Bytes count each input and output once."});
  RowList rows = drawn_rows(report);
  const Colours colours(rows);
  std::erase_if(rows, [](const Row* row) { return !(row->tflops > 0 && row->gbps > 0); });
  if (rows.empty()) return chart;
  doc::Plot plot{"", {"FLOP per byte", true}, {"TFLOPS", true}};
  for (RowGroup& contender : group_by(rows, contender_of)) {
    thin(contender.rows, kMostPoints, chart);
    doc::Series series{contender.name, {}, doc::Mark::dots, colours.of(*contender.rows.front())};
    for (const Row* row : contender.rows) {
      const double tflops = *leading_rate(*row, &Row::tflops);
      series.points.push_back({1000 * *row->tflops / *row->gbps, tflops,
                               fmt::format("{}, {}: {:.4g} TFLOPS", row->id, series.name, tflops)});
    }
    plot.series.push_back(std::move(series));
  }
  const std::optional<Ceilings>& ceilings = report.device.ceilings;
  if (ceilings && ceilings->fp8_tflops > 0 && ceilings->memory_gbps > 0)
    plot.series.push_back(roof_over(plot, *ceilings));
  chart.panels.emplace_back(std::move(plot));
  return chart;
}

}  // namespace fp8bench
