// What the rows of a run add up to. A summary for which the report has no rows is empty.
#pragma once

#include <vector>

#include "report/record/record.hpp"
#include "report/render/document.hpp"

namespace fp8bench {

using Blocks = std::vector<doc::Block>;

// A table under a heading, or nothing if it has no rows.
Blocks section(const std::string& heading, doc::Table table, const std::vector<std::string>& remarks = {});

// Cells with equal values keep their order.
void sort_descending(doc::Table& table, std::size_t column);

// The counts of cases and statuses, and whether the run is whole.
doc::Paragraph run_totals(const Report& report);

Blocks disturbance_warning(const Report& report);

// The rows that failed or ended in an error.
Blocks problem_summary(const Report& report);

// What quantizing costs on each real tensor, the worst first.
Blocks tensor_summary(const Report& report);

}  // namespace fp8bench
