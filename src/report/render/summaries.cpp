#include "report/render/summaries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <map>
#include <set>

#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/roles.hpp"
#include "report/record/ruling.hpp"
#include "report/record/statistics.hpp"
#include "report/render/columns.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::number;
using doc::Tone;

Blocks section(const std::string& heading, doc::Table table, const std::vector<std::string>& remarks = {}) {
  if (table.rows.empty()) return {};
  Blocks blocks{doc::Heading{heading}};
  blocks.emplace_back(std::move(table));
  if (!remarks.empty()) blocks.emplace_back(doc::Paragraph{joined(remarks, " ")});
  return blocks;
}

// A column for each way in which the report was timed.
void add_titles(doc::Table& table, const std::string& figure, const std::vector<Launching>& ways) {
  for (const Launching way : ways) table.columns.push_back(column_title(figure, way, ways.size() > 1));
}

Cell whole_cell(std::integral auto count) { return number(static_cast<double>(count)); }

// Cells with equal values keep their order.
void sort_descending(doc::Table& table, std::size_t column) {
  std::stable_sort(table.rows.begin(), table.rows.end(), [&](const auto& left, const auto& right) {
    return left[column].value > right[column].value;
  });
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

// One contender's sum over a forward pass.
struct PassTime {
  std::optional<double> time_us;  // absent where a layer is lacking
  std::int64_t layers = 0;
  std::vector<std::string> lacking;
};

PassTime pass_time(const RowList& rows, std::set<std::string> lacking, Launching way) {
  PassTime pass;
  double sum_us = 0;
  for (const Row* row : rows) {
    const std::optional<double> time_us = median_us(*row, way);
    if (!has_sound_time(*row) || !time_us || lacking.erase(text_field(*row, "layer")) == 0) continue;
    pass.layers += whole_field(*row, "layer_count");
    sum_us += *time_us * static_cast<double>(whole_field(*row, "layer_count"));
  }
  if (lacking.empty()) pass.time_us = sum_us;
  pass.lacking.assign(lacking.begin(), lacking.end());
  return pass;
}

// One GEMM for each expert is not how a model runs, and at a rounded mean M it does not even cover their
// rows.
bool is_per_expert(const Row& row) {
  return field_or(row.fields, "expert", false) || (row.is_library() && whole_field(row, "experts") > 0);
}

std::set<std::string> layers_of_op(const RowList& rows, const std::string& op) {
  std::set<std::string> layers;
  for (const Row* row : rows) {
    if (text_field(*row, "op") == op) layers.insert(text_field(*row, "layer"));
  }
  return layers;
}

void add_passes(doc::Table& table, const RowGroup& model, const std::vector<Launching>& ways) {
  auto passes = group_by(model.rows, [](const Row& row) {
    return fmt::format("{:020} {}", whole_field(row, "tokens"), settings_of(row));
  });
  std::sort(passes.begin(), passes.end(),
            [](const RowGroup& left, const RowGroup& right) { return left.name < right.name; });
  for (const RowGroup& pass : passes) {
    const std::set<std::string> layers = layers_of_op(model.rows, text_field(*pass.rows.front(), "op"));
    const std::vector<RowGroup> contenders = group_by(pass.rows, contender_of);
    std::optional<double> baseline_us;
    for (const RowGroup& contender : contenders) {
      if (contender.rows.front()->role == Row::Role::baseline)
        baseline_us = pass_time(contender.rows, layers, Launching::chained).time_us;
    }
    for (const RowGroup& contender : contenders) {
      const Row& first = *contender.rows.front();
      const PassTime chained = pass_time(contender.rows, layers, Launching::chained);
      std::vector<Cell> cells{{model.name},
                              whole_cell(whole_field(first, "tokens")),
                              {settings_of(first)},
                              {contender.name},
                              chained.time_us ? whole_cell(chained.layers) : Cell{}};
      std::vector<Cell> speedups;
      for (const Launching way : ways) {
        const std::optional<double> time_us = pass_time(contender.rows, layers, way).time_us;
        const bool compared = time_us > 0 && baseline_us && first.role != Row::Role::baseline;
        cells.push_back(time_us ? number(*time_us / 1000, 3) : Cell{});
        speedups.push_back(compared ? speedup_cell(*baseline_us / *time_us) : Cell{});
      }
      cells.insert(cells.end(), speedups.begin(), speedups.end());
      cells.push_back({chained.time_us ? "" : "no time for " + joined(chained.lacking, ", "), std::nullopt,
                       Tone::warning});
      table.rows.push_back(std::move(cells));
    }
  }
}

}  // namespace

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

Blocks roofline_summary(const Report& report) {
  RowList timed = headline_rows(report);
  std::erase_if(
      timed, [](const Row* row) { return !row->roofline_share || whole_field(*row, "active_experts") == 0; });
  const auto kind_of = [](const Row& row) {
    return fmt::format("{} {} {}", mode_of(row), text_field(row, "routing"), text_field(row, "layout"));
  };
  doc::Table table{{"mode", "kernel", "cases", "roof", "worst", "worst case"}};
  for (const RowGroup& kind : group_by(timed, kind_of)) {
    for (const auto& [kernel, rows] : group_by(kind.rows, contender_of)) {
      const Row* worst = *std::min_element(rows.begin(), rows.end(), [](const Row* left, const Row* right) {
        return left->roofline_share < right->roofline_share;
      });
      table.rows.push_back({{kind.name},
                            {kernel},
                            whole_cell(rows.size()),
                            share_cell(mean_of(rows, &Row::roofline_share), 1),
                            share_cell(worst->roofline_share, 0),
                            {worst->id}});
    }
  }
  return section("Experts: share of the roofline (geometric means)", std::move(table),
                 {"cuBLASLt runs one GEMM for each expert, so a speedup over it says little."});
}

Blocks speedup_summary(const Report& report) {
  const std::vector<Launching> ways = launchings_of(report);
  doc::Table table{{"mode", "kernel", "cases"}};
  add_titles(table, "speedup", ways);
  table.columns.insert(table.columns.end(), {"roof", "worst", "worst case"});
  const auto least = [](const Row* row) {
    return std::min(*row->speedup, row->speedup_alone.value_or(HUGE_VAL));
  };
  for (const RowGroup& mode : group_by(headline_rows(report), mode_of)) {
    for (const auto& [kernel, all_rows] : group_by(mode.rows, contender_of)) {
      RowList rows = all_rows;
      std::erase_if(rows,
                    [](const Row* row) { return !(row->speedup > 0) || row->role == Row::Role::baseline; });
      if (rows.empty()) continue;
      const Row* worst = *std::min_element(rows.begin(), rows.end(), [&](const Row* left, const Row* right) {
        return least(left) < least(right);
      });
      std::vector<Cell>& cells =
          table.rows.emplace_back(std::vector<Cell>{{mode.name}, {kernel}, whole_cell(rows.size())});
      for (const Launching way : ways) cells.push_back(speedup_cell(mean_speedup(rows, way)));
      cells.insert(
          cells.end(),
          {share_cell(mean_of(rows, &Row::roofline_share), 0), speedup_cell(least(worst)), {worst->id}});
    }
  }
  return section("Speedup over cuBLASLt (geometric means)", std::move(table));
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
  doc::Table table{{"case", "winner", "µs", "speedup", "second, µs", "passed", "variants"}};
  for (const RowGroup& race : group_by(variants, race_of)) {
    RowList timed = race.rows;
    std::erase_if(timed, [](const Row* row) { return !has_sound_time(*row); });
    if (timed.empty()) continue;
    std::stable_sort(timed.begin(), timed.end(), [](const Row* left, const Row* right) {
      return left->time_us->median < right->time_us->median;
    });
    const Row& winner = *timed.front();
    table.rows.push_back({{winner.id},
                          {winner.kernel},
                          time_cell(winner.time_us->median),
                          speedup_cell(winner.speedup),
                          timed.size() > 1 ? time_cell(timed[1]->time_us->median) : Cell{},
                          whole_cell(timed.size()),
                          whole_cell(race.rows.size())});
  }
  return section("Each case's fastest variant", std::move(table));
}

Blocks forward_pass_summary(const Report& report) {
  RowList rows = rows_where(
      report, [](const Row& row) { return whole_field(row, "layer_count") > 0 && !is_losing_variant(row); });
  const bool lacks_experts = std::any_of(
      rows.begin(), rows.end(), [](const Row* row) { return field_or(row->fields, "expert", false); });
  const bool leaves_out = std::erase_if(rows, [](const Row* row) { return is_per_expert(*row); }) > 0;
  if (std::none_of(rows.begin(), rows.end(), [](const Row* row) { return has_sound_time(*row); })) return {};
  doc::Table table{{"model", "tokens", "mode", "kernel", "layers"}};
  const std::vector<Launching> ways = launchings_of(report);
  add_titles(table, "ms", ways);
  add_titles(table, "speedup", ways);
  table.columns.emplace_back("not summed");
  const auto model_of = [](const Row& row) {
    return fmt::format("{} tp {}", text_field(row, "model"), whole_field(row, "tp"));
  };
  for (const RowGroup& model : group_by(rows, model_of)) add_passes(table, model, ways);
  std::vector<std::string> sums;
  for (const RowGroup& op : group_by(rows, [](const Row& row) { return text_field(row, "op"); })) {
    const std::set<std::string> layers = layers_of_op(op.rows, op.name);
    sums.push_back(fmt::format("for {}: {}", op.name, joined({layers.begin(), layers.end()})));
  }
  std::vector<std::string> remarks{
      fmt::format("Each sum is one GPU's time in these layers alone, {}. `advise` times a whole pass.",
                  joined(sums, "; "))};
  if (leaves_out) {
    remarks.emplace_back(
        "One GEMM for each expert is not how a model runs, so such rows are in no sum or speedup here.");
  }
  if (!report.filters.empty() || report.shard || !report.complete) {
    remarks.emplace_back(
        "This report holds only part of its sweep, so whole layers may be left out of the sums.");
  }
  return section(
      lacks_experts ? "Part of a forward pass: without the routed experts" : "Sums over a forward pass",
      std::move(table), remarks);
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
