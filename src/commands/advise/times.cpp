#include "commands/advise/times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/record/groups.hpp"

namespace fp8bench::advise {
namespace {

void take_time(LayerTime& layer, const Row& row) {
  if (!row.time_us || !has_sound_time(row)) return;
  if (row.is_library()) {
    layer.cublaslt_us = row.time_us->median;
    return;
  }
  layer.chained_us = row.time_us->median;
  layer.alone_us = row.time_alone_us.value_or(*row.time_us).median;
}

// One for each kernel and reason, however many cases share them.
std::vector<std::string> problems_of(const Report& report) {
  const auto reason_of = [](const Row& row) {
    return row.verdict.status == Status::pass
               ? std::string(kDisturbedRun)
               : fmt::format("{}: {}", name_of(row.verdict.status), row.verdict.reason);
  };
  std::vector<std::string> problems;
  for (const RowGroup& group : group_by(rows_where(report, std::not_fn(has_sound_time)),
                                        [&](const Row& row) { return row.kernel + reason_of(row); })) {
    const Row& row = *group.rows.front();
    const std::string more = group.rows.size() > 1 ? fmt::format(" and {} more", group.rows.size() - 1) : "";
    problems.push_back(fmt::format("{} has no time for {}{}: {}", row.kernel, row.id, more, reason_of(row)));
  }
  if (!report.complete) problems.emplace_back("The run is incomplete");
  return problems;
}

}  // namespace

void add_times(Advice& advice, const std::vector<Case>& cases, const Report& report) {
  std::map<std::string, RowList> rows_by_id;
  for (const Row& row : report.rows) rows_by_id[row.id].push_back(&row);
  for (const Case& spec : cases) {
    const Layer layer = spec.layer.value_or(Layer{});
    const bool times_bf16 = std::count(spec.kernels.begin(), spec.kernels.end(), "cublaslt-bf16") > 0;
    for (Line& line : advice.lines) {
      const bool is_bf16 = line.mode == Mode::bf16;
      if (line.tokens != layer.tokens || !(is_bf16 ? times_bf16 : line.mode == mode_of(spec))) continue;
      line.layers.push_back({layer.name, spec.id, layer.count, spec.mixture.experts > 0});
      for (const Row* row : rows_by_id[spec.id]) {
        if (is_bf16 == (row->role == Row::Role::unquantized)) take_time(line.layers.back(), *row);
      }
    }
  }
  std::ranges::move(problems_of(report), std::back_inserter(advice.problems));
  advice.ruling = std::max(advice.ruling, rule_on_run(report, /*strict=*/true).ruling);
  advice.timing = report.timing;
}

}  // namespace fp8bench::advise
