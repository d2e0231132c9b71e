#include "report/render/forward_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/speedups.hpp"
#include "report/render/columns.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::Tone;

// One contender's sum over a forward pass.
struct PassTime {
  std::optional<double> time_us;  // absent where a layer is lacking
  std::int64_t layers = 0;
  std::vector<std::string> lacking;
};

PassTime pass_time(const RowList& rows, std::set<std::string> lacking,
                   std::optional<double> (*time_us_of)(const Row&)) {
  PassTime pass;
  double sum_us = 0;
  for (const Row* row : rows) {
    const std::optional<double> time_us = time_us_of(*row);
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

Cell milliseconds(std::optional<double> time_us) {
  return time_us ? doc::number(*time_us / 1000, 3) : Cell{};
}

// The place of the sum that the others are held against, which Speedups would choose if they were rows.
std::optional<std::size_t> yardstick_of(const std::vector<RowGroup>& contenders,
                                        const std::vector<PassTime>& sums, const Report& report,
                                        const Speedups& speedups) {
  std::optional<std::size_t> fastest;
  for (std::size_t index = 0; index < sums.size(); ++index) {
    const auto is_yardstick = [&](const Row* row) { return speedups.is_yardstick(*row); };
    if (std::ranges::any_of(contenders[index].rows, is_yardstick)) return index;
    if (sums[index].time_us && (!fastest || sums[index].time_us < sums[*fastest].time_us)) fastest = index;
  }
  return report.versus.empty() || report.versus == kFastest ? fastest : std::nullopt;
}

void add_passes(doc::Table& table, const RowGroup& model, const Report& report, const Speedups& speedups) {
  auto passes = group_by(model.rows, [](const Row& row) {
    return fmt::format("{:020} {}", whole_field(row, "tokens"), settings_of(row));
  });
  std::sort(passes.begin(), passes.end(),
            [](const RowGroup& left, const RowGroup& right) { return left.name < right.name; });
  const bool both_ways = timed_both_ways(report);
  for (const RowGroup& pass : passes) {
    const std::set<std::string> layers = layers_of_op(model.rows, text_field(*pass.rows.front(), "op"));
    const std::vector<RowGroup> contenders = group_by(pass.rows, contender_of);
    std::vector<PassTime> sums(contenders.size());
    std::ranges::transform(contenders, sums.begin(), [&](const RowGroup& contender) {
      return pass_time(contender.rows, layers, leading_us);
    });
    const std::optional<std::size_t> yardstick = yardstick_of(contenders, sums, report, speedups);
    for (std::size_t index = 0; index < sums.size(); ++index) {
      const auto& [name, rows] = contenders[index];
      const PassTime& sum = sums[index];
      const bool compared = sum.time_us > 0 && yardstick && yardstick != index && sums[*yardstick].time_us;
      table.rows.push_back(
          {{model.name},
           whole_cell(whole_field(*rows.front(), "tokens")),
           {settings_of(*rows.front())},
           {name},
           sum.time_us ? whole_cell(sum.layers) : Cell{},
           milliseconds(sum.time_us),
           compared ? speedup_cell(*sums[*yardstick].time_us / *sum.time_us) : Cell{},
           both_ways ? muted(milliseconds(pass_time(rows, layers, chained_us).time_us)) : Cell{},
           {sum.time_us ? "" : "no time for " + joined(sum.lacking, ", "), std::nullopt, Tone::warning}});
    }
  }
}

}  // namespace

Blocks forward_pass_summary(const Report& report) {
  RowList rows = rows_where(
      report, [](const Row& row) { return whole_field(row, "layer_count") > 0 && !is_losing_variant(row); });
  const bool lacks_experts = std::any_of(
      rows.begin(), rows.end(), [](const Row* row) { return field_or(row->fields, "expert", false); });
  const bool leaves_out = std::erase_if(rows, [](const Row* row) { return is_per_expert(*row); }) > 0;
  if (std::none_of(rows.begin(), rows.end(), [](const Row* row) { return has_sound_time(*row); })) return {};
  doc::Table table{{"model", "tokens", "mode", "kernel", "layers",
                    timed_both_ways(report) ? "ms alone" : "ms", "speedup", "ms chained", "not summed"}};
  const Speedups speedups(report);
  const auto model_of = [](const Row& row) {
    return fmt::format("{} tp {}", text_field(row, "model"), whole_field(row, "tp"));
  };
  for (const RowGroup& model : group_by(rows, model_of)) add_passes(table, model, report, speedups);
  std::vector<std::string> sums;
  for (const RowGroup& op : group_by(rows, [](const Row& row) { return text_field(row, "op"); })) {
    const std::set<std::string> layers = layers_of_op(op.rows, op.name);
    sums.push_back(fmt::format("for {}: {}", op.name, joined({layers.begin(), layers.end()})));
  }
  std::vector<std::string> remarks{
      fmt::format("Each sum is one GPU's time in these layers only, {}. `advise` times a whole pass.",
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

}  // namespace fp8bench
