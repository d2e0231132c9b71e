#include "record/ruling.hpp"

#include <algorithm>

#include "record/groups.hpp"

namespace fp8bench {
namespace {

bool any_case_ran(const std::vector<Row>& rows) {
  const auto contested = contested_cases(rows);
  return std::any_of(rows.begin(), rows.end(), [&](const Row& row) {
    return row.verdict.status == Status::pass && !(row.is_yardstick() && contested.contains(row.id));
  });
}

}  // namespace

RunRuling rule_on_rows(const std::vector<Row>& rows, bool strict) {
  bool wrong = false;
  bool error = false;
  bool skipped = false;
  bool disturbed = false;
  for (const Row& row : rows) {
    wrong |= row.verdict.status == Status::fail;
    error |= row.verdict.status == Status::error;
    skipped |= row.verdict.status == Status::skip && !row.is_yardstick();
    disturbed |= row.disturbed;
  }
  if (wrong) return {Ruling::failed, "a result is wrong"};
  if (error) return {Ruling::undecided, "a case ended in an error"};
  if (!any_case_ran(rows)) return {Ruling::undecided, "no case ran"};
  if (strict && disturbed) return {Ruling::undecided, kDisturbedRun};
  if (strict && skipped) return {Ruling::undecided, "a kernel was skipped, which --strict does not allow"};
  return {};
}

RunRuling rule_on_run(const Report& report, bool strict) {
  RunRuling result = rule_on_rows(report.rows, strict);
  if (!report.complete && result.ruling != Ruling::failed)
    return {Ruling::undecided, "the run is incomplete"};
  return result;
}

}  // namespace fp8bench
