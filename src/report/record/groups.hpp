// Sorts rows into the groups that summaries and charts speak of.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "report/record/launching.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

using RowList = std::vector<const Row*>;

struct RowGroup {
  std::string name;
  RowList rows;  // not empty
};

RowList rows_where(const Report& report, const std::function<bool(const Row&)>& wanted);

inline RowList all_rows(const Report& report) {
  return rows_where(report, [](const Row& /*row*/) { return true; });
}

// The rows with a sound time, less the raced variants of cases in which the planner's pick ran too, and less
// the plug-ins' variants that did not win.
RowList headline_rows(const Report& report);

// In each case, the fastest of each plug-in's variants that have a sound time becomes its winner.
void mark_winners(std::vector<Row>& rows);

// Whether the row is one of a plug-in's variants, and did not win its case.
bool is_losing_variant(const Row& row);

// The row's kernel. Summaries and charts show a plug-in's winners as one, whichever variants they are.
std::string contender_of(const Row& row);

// The groups are in the order of their first rows.
std::vector<RowGroup> group_by(const RowList& rows,
                               const std::function<std::string(const Row&)>& name_of_group);

// The geometric mean of a figure, over the rows in which it is positive.
std::optional<double> mean_of(const RowList& rows,
                              const std::function<std::optional<double>(const Row&)>& figure);

inline std::optional<double> mean_rate(const RowList& rows, std::optional<double> Row::*rate) {
  return mean_of(rows, [&](const Row& row) { return leading_rate(row, rate); });
}

// Empty or 0 where the case has no such field.
std::string text_field(const Row& row, std::string_view key);
std::int64_t whole_field(const Row& row, std::string_view key);

// Op, granularity and accumulation, such as "gemm row fast".
std::string mode_of(const Row& row);

// The mode, and all else in the id but the shape and where it comes from: "gemm row fast bf16 format=e5m2".
std::string settings_of(const Row& row);

inline bool is_problem(const Row& row) {
  return row.verdict.status == Status::fail || row.verdict.status == Status::error;
}

bool is_timed(const Row& row);

// Only such a time enters a summary, a chart or a verdict.
inline bool has_sound_time(const Row& row) { return is_timed(row) && !row.disturbed; }

// The ids of the cases that have a `wanted` row.
std::unordered_set<std::string_view> cases_with(const std::vector<Row>& rows,
                                                const std::function<bool(const Row&)>& wanted);

inline auto case_ids(const std::vector<Row>& rows) {
  return cases_with(rows, [](const Row& /*row*/) { return true; });
}
inline auto contested_cases(const std::vector<Row>& rows) {
  return cases_with(rows, std::not_fn(&Row::is_library));
}

// Over 400 FLOP per byte.
inline bool is_compute_bound(std::optional<double> tflops, std::optional<double> gbps) {
  return 1000 * tflops.value_or(0) > 400 * gbps.value_or(0);
}

}  // namespace fp8bench
