#include "report/record/ruling.hpp"

#include <algorithm>
#include <map>

#include "report/record/groups.hpp"
#include "report/record/roles.hpp"
#include "report/record/setup.hpp"

namespace fp8bench {

namespace {

// A plug-in all of whose rows are skips; empty where there is none.
std::string idle_plugin(const std::vector<Row>& rows) {
  std::map<std::string_view, bool> ran;
  for (const Row& row : rows) {
    if (row.role == Row::Role::plugin)
      ran[without_plugin_variant(row.kernel)] |= row.verdict.status != Status::skip;
  }
  const auto idle = std::ranges::find_if(ran, [](const auto& entry) { return !entry.second; });
  return idle == ran.end() ? "" : std::string(idle->first);
}

}  // namespace

RunRuling rule_on_rows(const std::vector<Row>& rows, bool strict, bool allow_declined) {
  const auto any = [&](const auto& test) { return std::any_of(rows.begin(), rows.end(), test); };
  if (any([](const Row& row) { return row.verdict.status == Status::fail; }))
    return {Ruling::failed, "a result is wrong"};
  if (any(is_problem)) return {Ruling::undecided, "a case ended in an error"};
  const auto contested = contested_cases(rows);
  const auto ran = [&](const Row& row) {
    return row.verdict.status == Status::pass && !(row.is_library() && contested.contains(row.id));
  };
  const auto skipped = [&](const Row& row) {
    return row.verdict.status == Status::skip && !row.is_library() && !(allow_declined && row.declined);
  };
  if (!any(ran)) return {Ruling::undecided, "no case ran"};
  if (strict && any(std::mem_fn(&Row::disturbed))) return {Ruling::undecided, kDisturbedRun};
  if (strict && any(skipped))
    return {Ruling::undecided, "a kernel was skipped, which --strict does not allow"};
  return {};
}

RunRuling rule_on_run(const Report& report, bool strict, bool allow_declined) {
  RunRuling result = rule_on_rows(report.rows, strict, allow_declined);
  if (!report.complete && result.ruling != Ruling::failed)
    return {Ruling::undecided, "the run is incomplete"};
  if (result.ruling != Ruling::passed) return result;
  // One shard may get only what a plug-in declines, and a prediction runs none.
  const bool plugins_must_run =
      !allow_declined && !is_partial_shard(report) && (!report.device.is_cpu() || report.fell_back);
  if (const std::string idle = plugins_must_run ? idle_plugin(report.rows) : ""; !idle.empty())
    return {Ruling::undecided, idle + " ran no case, so nothing is known of it"};
  if (strict && report.fell_back)
    return {Ruling::undecided,
            "no GPU was found and no kernel ran, which --strict does not allow; --device cpu asks for a "
            "prediction"};
  return result;
}

}  // namespace fp8bench
