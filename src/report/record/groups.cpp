#include "report/record/groups.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/text/text.hpp"
#include "report/record/roles.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench {

RowList rows_where(const Report& report, const std::function<bool(const Row&)>& wanted) {
  RowList rows;
  for (const Row& row : report.rows) {
    if (wanted(row)) rows.push_back(&row);
  }
  return rows;
}

RowList headline_rows(const Report& report) {
  const auto planned = cases_with(report.rows, [](const Row& row) { return row.role == Row::Role::own; });
  const auto disturbed = cases_with(report.rows, &Row::disturbed);  // a speedup needs both its times
  return rows_where(report, [&](const Row& row) {
    return is_timed(row) && !disturbed.contains(row.id) &&
           !(row.role == Row::Role::variant && planned.contains(row.id)) && !is_losing_variant(row);
  });
}

void mark_winners(std::vector<Row>& rows) {
  std::map<std::pair<std::string_view, std::string_view>, Row*> fastest;
  for (Row& row : rows) {
    row.winner = false;
    if (!is_plugin_variant(row.kernel) || !has_sound_time(row)) continue;
    Row*& best = fastest[{row.id, without_plugin_variant(row.kernel)}];
    if (best == nullptr || leading_us(row) < leading_us(*best)) best = &row;
  }
  for (const auto& [race, row] : fastest) row->winner = true;
}

bool is_losing_variant(const Row& row) { return is_plugin_variant(row.kernel) && !row.winner; }

std::string contender_of(const Row& row) {
  return row.winner ? std::string(without_plugin_variant(row.kernel)) + " (winners)" : row.kernel;
}

std::vector<RowGroup> group_by(const RowList& rows,
                               const std::function<std::string(const Row&)>& name_of_group) {
  std::vector<RowGroup> groups;
  std::unordered_map<std::string, std::size_t> places;
  for (const Row* row : rows) {
    const auto [place, added] = places.try_emplace(name_of_group(*row), groups.size());
    if (added) groups.push_back({place->first});
    groups[place->second].rows.push_back(row);
  }
  return groups;
}

std::optional<double> mean_of(const RowList& rows,
                              const std::function<std::optional<double>(const Row&)>& figure) {
  std::vector<double> values;
  for (const Row* row : rows) {
    if (const std::optional<double> value = figure(*row); value > 0) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(geometric_mean(values));
}

std::string text_field(const Row& row, std::string_view key) {
  return field_or<std::string>(row.fields, key, "");
}

std::int64_t whole_field(const Row& row, std::string_view key) {
  return field_or<std::int64_t>(row.fields, key, 0);
}

std::string mode_of(const Row& row) {
  std::vector<std::string> parts;
  for (const char* key : {"op", "granularity", "accumulate"}) {
    if (std::string part = text_field(row, key); !part.empty()) parts.push_back(std::move(part));
  }
  return joined(parts, " ");
}

std::string settings_of(const Row& row) {
  constexpr std::array<std::string_view, 9> kLeftOut{
      "accumulate", "activations", "expert", "layer", "layer_count", "model", "tensor", "tokens", "tp"};
  std::string settings = mode_of(row) + " " + text_field(row, "dtype");
  for (std::string_view rest = row.id; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    const std::string_view key = part.substr(0, part.find('='));
    if (key != part && std::find(kLeftOut.begin(), kLeftOut.end(), key) == kLeftOut.end()) {
      settings.append(" ").append(part);
    }
  }
  return settings;
}

bool is_timed(const Row& row) {
  return row.verdict.status == Status::pass && row.time_us && row.time_us->median > 0;
}

std::unordered_set<std::string_view> cases_with(const std::vector<Row>& rows,
                                                const std::function<bool(const Row&)>& wanted) {
  std::unordered_set<std::string_view> ids;
  for (const Row& row : rows) {
    if (wanted(row)) ids.insert(row.id);
  }
  return ids;
}

}  // namespace fp8bench
