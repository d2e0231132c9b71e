#include "report/render/speed_summaries.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/roles.hpp"
#include "report/record/speedups.hpp"
#include "report/record/standings.hpp"
#include "report/render/columns.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::Tone;

constexpr std::size_t kMostRivals = 5;

std::optional<double> roof_of(const Row& row) { return leading_rate(row, &Row::roofline_share); }

// The further end of the interval.
Cell margin_cell(const MedianEstimate& speedup) {
  return muted(share_cell(std::max(speedup.high / speedup.median - 1, 1 - speedup.low / speedup.median), 1));
}

std::string lead_text(const Lead& lead) {
  std::string text = fmt::format("{:.3f}× as fast as {} (95% interval {:.3f} to {:.3f})", lead.speedup.median,
                                 lead.rival, lead.speedup.low, lead.speedup.high);
  if (lead.cases == 1) return text;
  return fmt::format("{} on average, ahead in {} of {} cases and behind in {}", text, lead.ahead, lead.cases,
                     lead.behind == 0 ? "none" : std::to_string(lead.behind));
}

// Empty unless the planner's pick raced pinned variants on this case.
std::vector<Cell> variant_cells(const RowGroup& race, Launching way) {
  const Row* pick = nullptr;
  const Row* best = nullptr;
  for (const Row* row : race.rows) {
    if (!(median_us(*row, way) > 0)) continue;
    if (row->role == Row::Role::own) pick = row;
    if (row->role == Row::Role::variant && (best == nullptr || median_us(*row, way) < median_us(*best, way)))
      best = row;
  }
  if (pick == nullptr || best == nullptr) return {};
  const std::string name = best->kernel.substr(best->kernel.find(':') + 1);
  const double pick_us = *median_us(*pick, way);
  const double best_us = *median_us(*best, way);
  // The same variant, timed twice, differs only by noise.
  const double behind = name == variant_of(*pick, way) ? 0 : std::max(0.0, pick_us / best_us - 1);
  return {{race.name}, {variant_of(*pick, way)}, time_cell(pick_us),
          {name},      time_cell(best_us),       share_cell(behind, 1)};
}

Blocks best_variants(const Report& report, Launching way, const std::string& heading) {
  doc::Table table{{"case", "planner's pick", "µs", "best variant", "µs", "behind"}};
  std::vector<double> ratios;
  for (const RowGroup& race : group_by(rows_where(report, has_sound_time), &Row::id)) {
    std::vector<Cell> cells = variant_cells(race, way);
    if (cells.empty()) continue;
    ratios.push_back(1 + *cells.back().value);
    table.rows.push_back(std::move(cells));
  }
  if (ratios.empty()) return {};
  sort_descending(table, table.columns.size() - 1);
  const std::string remark = fmt::format(
      "Over {}, the planner's pick is {:.1f}% behind the best variant on average, and {} at worst.",
      counted(ratios.size(), "case"), 100 * (geometric_mean(ratios) - 1), table.rows.front().back().text);
  return section(heading, std::move(table), {remark});
}

}  // namespace

Blocks standings_summary(const Report& report) {
  const Standings standings = standings_of(report);
  if (standings.leads.empty()) return {};
  const bool decided = standings.is_decided();
  Blocks blocks{doc::Paragraph{
      fmt::format("{} is {}.",
                  decided ? standings.leader + " wins: it" : "No clear winner: " + standings.leader,
                  lead_text(standings.leads.front())),
      Tone::strong}};
  doc::List others;
  for (std::size_t index = 1; index < std::min(standings.leads.size(), kMostRivals); ++index)
    others.items.push_back({fmt::format("It is {}.", lead_text(standings.leads[index]))});
  if (standings.leads.size() > kMostRivals)
    others.items.push_back({fmt::format("It leads {} by more.",
                                        counted(standings.leads.size() - kMostRivals, "other contender"))});
  blocks.emplace_back(std::move(others));
  return blocks;
}

Blocks speedup_summary(const Report& report) {
  const Speedups speedups(report);
  RowList compared = headline_rows(report);
  std::erase_if(compared, [&](const Row* row) { return !speedups.is_compared(*row); });
  const auto speedup = [&](const Row* row) { return speedups.alone(*row)->median; };
  const auto chained = [&, both_ways = timed_both_ways(report)](const Row& row) {
    return both_ways ? speedups.chained(row).value_or(MedianEstimate{}).median : 0;
  };
  const auto kind_of = [&](const Row& row) {
    return mode_of(row) + (speedups.is_mixed() ? ", over " + speedups.name(row) : "");
  };
  doc::Table table{{"mode", "kernel", "cases", "speedup", "±", "roof", "chained", "worst", "worst case"}};
  for (const RowGroup& mode : group_by(compared, kind_of)) {
    for (const auto& [kernel, rows] : group_by(mode.rows, contender_of)) {
      const MedianEstimate mean = *speedups.mean(rows);
      const Row* worst = std::ranges::min(rows, {}, speedup);
      table.rows.push_back({{mode.name},
                            {kernel},
                            whole_cell(rows.size()),
                            speedup_cell(mean.median),
                            margin_cell(mean),
                            share_cell(mean_of(rows, roof_of), 0),
                            muted(speedup_cell(mean_of(rows, chained))),
                            speedup_cell(speedup(worst)),
                            {worst->id}});
    }
  }
  return section(fmt::format("Speedup over {} (geometric means)", speedups.name()), std::move(table));
}

Blocks roofline_summary(const Report& report) {
  RowList timed = headline_rows(report);
  std::erase_if(timed,
                [](const Row* row) { return !roof_of(*row) || whole_field(*row, "active_experts") == 0; });
  const auto kind_of = [](const Row& row) {
    return fmt::format("{} {} {}", mode_of(row), text_field(row, "routing"), text_field(row, "layout"));
  };
  doc::Table table{{"mode", "kernel", "cases", "roof", "worst", "worst case"}};
  for (const RowGroup& kind : group_by(timed, kind_of)) {
    for (const auto& [kernel, rows] : group_by(kind.rows, contender_of)) {
      const Row* worst = *std::min_element(rows.begin(), rows.end(), [](const Row* left, const Row* right) {
        return roof_of(*left) < roof_of(*right);
      });
      table.rows.push_back({{kind.name},
                            {kernel},
                            whole_cell(rows.size()),
                            share_cell(mean_of(rows, roof_of), 1),
                            share_cell(roof_of(*worst), 0),
                            {worst->id}});
    }
  }
  return section("Experts: share of the roofline (geometric means)", std::move(table));
}

Blocks variant_summary(const Report& report) {
  if (!timed_both_ways(report)) return best_variants(report, Launching::chained, "Best variants");
  Blocks blocks = best_variants(report, Launching::alone, "Best variants, alone");
  for (doc::Block& block : best_variants(report, Launching::chained, "Best variants, chained"))
    blocks.push_back(std::move(block));
  return blocks;
}

Blocks winner_summary(const Report& report) {
  const RowList variants = rows_where(report, [](const Row& row) { return is_plugin_variant(row.kernel); });
  const auto race_of = [](const Row& row) {
    return fmt::format("{} {}", row.id, without_plugin_variant(row.kernel));
  };
  if (variants.empty()) return {};
  const Speedups speedups(report);
  doc::Table table{{"case", "winner", "µs", "speedup", "second, µs", "passed", "variants", "value"}};
  for (const RowGroup& race : group_by(variants, race_of)) {
    RowList timed = race.rows;
    std::erase_if(timed, [](const Row* row) { return !has_sound_time(*row); });
    if (timed.empty()) continue;
    std::stable_sort(timed.begin(), timed.end(), [](const Row* left, const Row* right) {
      return leading_us(*left) < leading_us(*right);
    });
    const Row& winner = *timed.front();
    table.rows.push_back(
        {{winner.id},
         {winner.kernel},
         time_cell(leading_us(winner)),
         speedups.is_compared(winner) ? speedup_cell(speedups.alone(winner)->median) : Cell{},
         timed.size() > 1 ? time_cell(leading_us(*timed[1])) : Cell{},
         whole_cell(timed.size()),
         whole_cell(race.rows.size()),
         {winner.variant_value.text}});
  }
  return section("Each case's fastest variant", std::move(table));
}

}  // namespace fp8bench
