// The one list of columns that every format shows of a row.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/record/launching.hpp"
#include "report/record/record.hpp"
#include "report/record/ruling.hpp"
#include "report/render/document.hpp"
#include "report/render/render.hpp"

namespace fp8bench {

// Every row. In the terminal and in Markdown, each note and reason for a skip is written once, in a list
// after the table, and the reasons for failures are left to problem_summary().
std::vector<doc::Block> row_table(const Report& report, OutputFormat format);

// A test for each row, and one for the run if it was disturbed, or is undecided for a reason that no row
// shows.
std::vector<doc::TestCase> row_tests(const Report& report);

// Where both ways are shown, their columns stand side by side: "µs alone", then "chained".
std::string column_title(const std::string& figure, Launching way, bool both_ways);

// Cells that other tables share.
inline doc::Cell flag_cell(bool flag) { return {flag ? "true" : "false"}; }
doc::Cell time_cell(std::optional<double> time_us);
doc::Cell error_cell(std::optional<double> error);
doc::Cell marked(doc::Cell figure, bool sampled);
doc::Cell share_cell(std::optional<double> share, int decimals);
doc::Cell speedup_cell(std::optional<double> speedup);
doc::Cell status_cell(Status status);
doc::Tone tone_of(Ruling ruling);

}  // namespace fp8bench
