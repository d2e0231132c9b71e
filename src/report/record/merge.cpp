#include "report/record/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/row_index.hpp"
#include "report/record/setup.hpp"

namespace fp8bench {
namespace {

void require_mergeable(const NamedReport& first, const NamedReport& other) {
  const Report& left = first.report;
  const Report& right = other.report;
  const auto require = [&](bool condition, std::string_view cause) {
    if (!condition)
      throw InputError(fmt::format("cannot merge {} and {}: {}", first.path, other.path, cause));
  };
  const std::vector<std::string> differences = differences_in_setup(left, "the first", right, "the second");
  require(differences.empty(), joined(differences, "; "));
  require(left.timing == right.timing, "they differ in timing.cublaslt_search or timing.steady");
  require(left.kind == right.kind, "they come from different commands");
  require(left.shard.has_value() == right.shard.has_value(), "only one of them is a shard");
  if (!left.shard) return;
  require(left.shard->count == right.shard->count, "they split the sweep into different numbers of shards");
  require(left.config_digest == right.config_digest && left.filters == right.filters,
          "they are shards of different configs, flags or filters");
  require(left.tool.version == right.tool.version && left.tool.commit == right.tool.commit,
          "they come from different builds of fp8bench");
  require(left.user_commit() == right.user_commit(), "their labels name different commits");
  const std::vector<std::string> changed = changed_contents(left, right);
  require(changed.empty(), fmt::format("the contents of {} changed between them", joined(changed)));
}

void add_notes(Report& report, const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    if (std::ranges::count(report.notes, note) == 0) report.notes.push_back(note);
  }
}

// What the parts do not agree on is left out.
void merge_header(Report& merged, const Report& part) {
  const auto keep_common = [](auto& value, const auto& other) {
    if (value != other) value.clear();
  };
  std::erase_if(merged.labels,
                [&](const auto& label) { return std::ranges::count(part.labels, label) == 0; });
  keep_common(merged.command, part.command);
  keep_common(merged.versus, part.versus);
  keep_common(merged.config_digest, part.config_digest);
  keep_common(merged.content_digests, part.content_digests);
  keep_common(merged.filters, part.filters);
  keep_common(merged.tool.version, part.tool.version);
  keep_common(merged.tool.commit, part.tool.commit);
  keep_common(merged.tool.cuda, part.tool.cuda);
  keep_common(merged.tool.cublaslt, part.tool.cublaslt);
  keep_common(merged.tool.pytorch, part.tool.pytorch);
  keep_common(merged.tool.triton, part.tool.triton);
  keep_common(merged.device.uuid, part.device.uuid);
  keep_common(merged.device.driver, part.device.driver);
  if (!part.shard && !part.name.empty() && part.name != merged.name)
    merged.name += (merged.name.empty() ? "" : ", ") + part.name;
  merged.started = std::min(merged.started, part.started);
  merged.fell_back = merged.fell_back || part.fell_back;
  add_notes(merged, part.notes);
  merged.duration_s += part.duration_s;
  merged.complete = merged.complete && part.complete;
}

// Sorts the shards, and names those that are not there.
std::vector<std::string> order_shards(std::vector<NamedReport>& shards) {
  const auto index_of = [](const NamedReport& part) { return part.report.shard->index; };
  std::sort(shards.begin(), shards.end(),
            [&](const auto& left, const auto& right) { return index_of(left) < index_of(right); });
  std::vector<std::string> absent;
  const auto add_absent = [&](int after, int last) {
    if (after < last)
      absent.push_back(after + 1 == last ? std::to_string(last) : fmt::format("{} to {}", after + 1, last));
  };
  int previous = 0;
  for (const NamedReport& shard : shards) {
    if (index_of(shard) == previous)
      throw InputError(fmt::format("{}: shard {} is given twice", shard.path, previous));
    add_absent(previous, index_of(shard) - 1);
    previous = index_of(shard);
  }
  add_absent(previous, shards.front().report.shard->count);
  return absent;
}

// Cases were dealt to the shards in turn, so they are gathered in turn.
std::vector<Row> gather_in_turn(std::vector<std::vector<Row>>& shards) {
  std::vector<std::vector<std::vector<Row>::iterator>> rounds;
  for (std::vector<Row>& rows : shards) {
    std::size_t round = 0;
    for (auto row = rows.begin(); row != rows.end(); ++row) {
      if (row != rows.begin() && row->id != std::prev(row)->id) ++round;
      if (round == rounds.size()) rounds.emplace_back();
      rounds[round].push_back(row);
    }
  }
  std::vector<Row> gathered;
  for (const auto& round : rounds) {
    for (const auto row : round) gathered.push_back(std::move(*row));
  }
  return gathered;
}

// A case that passed on a disturbed GPU gives way to an undisturbed run of it. Returns how many rows did.
std::size_t drop_superseded(std::vector<std::vector<Row>>& parts) {
  std::unordered_set<std::string> sound;
  for (const std::vector<Row>& rows : parts) {
    const auto disturbed = cases_with(rows, &Row::disturbed);
    for (const Row& row : rows) {
      if (is_timed(row) && !disturbed.contains(row.id)) sound.insert(row.id);
    }
  }
  std::size_t dropped = 0;
  for (std::vector<Row>& rows : parts) {
    std::unordered_set<std::string> superseded;
    for (const Row& row : rows) {
      if (row.disturbed && sound.contains(row.id)) superseded.insert(row.id);
    }
    dropped +=
        std::erase_if(rows, [&](const Row& row) { return superseded.contains(row.id) && !is_problem(row); });
  }
  return dropped;
}

}  // namespace

MergedReport merge_reports(std::vector<NamedReport> parts) {
  if (parts.size() == 1 && is_partial_shard(parts.front().report)) return {std::move(parts.front().report)};
  for (std::size_t index = 1; index < parts.size(); ++index) require_mergeable(parts.front(), parts[index]);
  const bool sharded = parts.front().report.shard.has_value();
  const std::vector<std::string> absent = sharded ? order_shards(parts) : std::vector<std::string>();

  std::vector<std::vector<Row>> rows;
  rows.reserve(parts.size());
  for (NamedReport& part : parts) rows.push_back(std::exchange(part.report.rows, {}));
  MergedReport merged{parts.front().report};
  Report& report = merged.report;
  for (std::size_t index = 1; index < parts.size(); ++index) {
    merge_header(report, parts[index].report);
    for (std::string& note :
         differences_in_software(parts[0].report, parts[0].path, parts[index].report, parts[index].path)) {
      merged.notes.push_back(std::move(note));
    }
  }
  if (sharded) {
    report.rows = gather_in_turn(rows);
  } else {
    if (const std::size_t dropped = drop_superseded(rows); dropped > 0)
      merged.notes.push_back(
          fmt::format("undisturbed runs replace {} of disturbed cases", counted(dropped, "result")));
    for (std::vector<Row>& part : rows) std::move(part.begin(), part.end(), std::back_inserter(report.rows));
  }
  if (!absent.empty()) {
    report.complete = false;
    merged.notes.push_back(fmt::format("the merged report is incomplete; of {} shards, these are missing: {}",
                                       report.shard->count, joined(absent, ", ")));
  }
  add_notes(report, merged.notes);
  report.shard.reset();
  if (const Row* row = RowIndex(report.rows).first_repeated()) {
    throw InputError(
        fmt::format("cannot merge the reports: more than one holds {} on {}; `fp8bench compare` "
                    "sets two runs side by side",
                    row->kernel, row->id));
  }
  return merged;
}

}  // namespace fp8bench
