// The columns that each format shows of a row.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "report/record/launching.hpp"
#include "report/record/record.hpp"
#include "report/record/ruling.hpp"
#include "report/render/document.hpp"
#include "report/render/render.hpp"

namespace fp8bench {

// Every row. Outside CSV, each note and reason for a skip is written once, in a list after the table, and the
// reasons for failures are left to problem_summary().
std::vector<doc::Block> row_table(const Report& report, OutputFormat format);

// A test for each row, and one for the run if it was disturbed, or is undecided for a reason that no row
// shows.
std::vector<doc::TestCase> row_tests(const Report& report);

// Cells that other tables share.
inline doc::Cell flag_cell(bool flag) { return {flag ? "true" : "false"}; }
doc::Cell time_cell(std::optional<double> time_us);
doc::Cell error_cell(std::optional<double> error);
doc::Cell marked(doc::Cell figure, bool sampled);
doc::Cell muted(doc::Cell cell);
inline doc::Cell whole_cell(std::integral auto count) { return doc::number(static_cast<double>(count)); }
doc::Cell share_cell(std::optional<double> share, int decimals);
doc::Cell speedup_cell(std::optional<double> speedup);
doc::Cell status_cell(Status status);
doc::Tone tone_of(Ruling ruling);

}  // namespace fp8bench
