#include "report/gate/remeasure.hpp"

#include <unordered_set>

#include "report/record/groups.hpp"
#include "report/record/row_index.hpp"

namespace fp8bench {

std::vector<std::string> suspects(const Comparison& comparison) {
  const auto in_doubt = [](Change change) { return change == Change::slower || change == Change::undecided; };
  const auto mean_in_doubt = [&](const std::optional<MeanChange>& mean) {
    return mean && in_doubt(mean->change);
  };
  // Measuring only the slowest cases again would pull the mean down, so a mean in doubt suspects them all.
  const bool all = mean_in_doubt(comparison.mean) || mean_in_doubt(comparison.mean_alone);
  std::vector<std::string> ids;
  std::unordered_set<std::string_view> seen;
  for (const RowChange& row : comparison.changes) {
    const bool doubted = row.gated && row.time_ratio && (all || in_doubt(row.change) || row.also_slower);
    if ((doubted || row.disturbed) && seen.insert(row.id).second) ids.push_back(row.id);
  }
  return ids;
}

void replace_measurements(Report& report, const std::vector<Row>& again) {
  const RowIndex index(again);
  const auto disturbed = cases_with(again, &Row::disturbed);
  for (Row& row : report.rows) {
    const Row* fresh = index.find(row.id, row.kernel);
    if (fresh == nullptr || row.verdict.status != Status::pass || fresh->verdict.status == Status::skip)
      continue;
    std::string note = "measured again on a disturbed GPU, so the earlier time stands";
    if (fresh->verdict.status != Status::pass || !disturbed.contains(row.id)) {
      note = row.disturbed ? "measured again, because it was disturbed"
                           : "measured again, because it looked slower than the baseline";
      row = *fresh;
    }
    std::erase(row.verdict.notes, note);
    row.verdict.notes.push_back(note);
  }
  mark_winners(report.rows);
}

}  // namespace fp8bench
