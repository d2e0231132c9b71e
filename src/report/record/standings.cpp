#include "report/record/standings.hpp"

#include <algorithm>
#include <unordered_map>

#include "report/record/speedups.hpp"

namespace fp8bench {
namespace {

// The interval covers only the scatter within one run, so a smaller lead may not come back in the next.
constexpr double kLeastLead = 1.01;

bool is_ahead(const MedianEstimate& speedup) { return speedup.low > 1 && speedup.median >= kLeastLead; }
bool is_behind(const MedianEstimate& speedup) { return speedup.high < 1 && speedup.median <= 1 / kLeastLead; }

Lead lead_of(const RowGroup& leader, const RowGroup& rival) {
  std::unordered_map<std::string_view, const Row*> rivals;
  for (const Row* row : rival.rows) rivals.emplace(row->id, row);
  std::vector<MedianEstimate> speedups;
  for (const Row* row : leader.rows) {
    if (const auto other = rivals.find(row->id); other != rivals.end())
      speedups.push_back(speedup_over(*leading_time(*other->second), *leading_time(*row)));
  }
  return {rival.name, mean_speedup(speedups), speedups.size(),
          static_cast<std::size_t>(std::ranges::count_if(speedups, is_ahead)),
          static_cast<std::size_t>(std::ranges::count_if(speedups, is_behind))};
}

}  // namespace

bool Standings::is_decided() const {
  return !leads.empty() && std::ranges::all_of(leads, is_ahead, &Lead::speedup);
}

Standings standings_of(const Report& report) {
  RowList rows = headline_rows(report);
  std::erase_if(rows, [](const Row* row) { return !is_comparable(*row) || row->role == Row::Role::repeat; });
  std::unordered_map<std::string_view, int> runners;
  for (const Row* row : rows) ++runners[row->id];
  std::erase_if(rows, [&](const Row* row) { return runners[row->id] < 2; });
  const std::vector<RowGroup> contenders = group_by(rows, contender_of);
  if (contenders.empty()) return {};

  const RowGroup* leader = &contenders.front();
  for (const RowGroup& challenger : contenders) {
    if (&challenger != leader && lead_of(challenger, *leader).speedup.median > 1) leader = &challenger;
  }
  Standings standings{leader->name};
  for (const RowGroup& rival : contenders) {
    if (&rival == leader) continue;
    if (Lead lead = lead_of(*leader, rival); lead.cases > 0) standings.leads.push_back(std::move(lead));
  }
  std::stable_sort(standings.leads.begin(), standings.leads.end(), [](const Lead& left, const Lead& right) {
    return left.speedup.median < right.speedup.median;
  });
  return standings;
}

}  // namespace fp8bench
