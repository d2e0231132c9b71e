// What the rows of a run add up to. A summary for which the report has no rows is empty.
#pragma once

#include <vector>

#include "report/record/record.hpp"
#include "report/render/document.hpp"

namespace fp8bench {

using Blocks = std::vector<doc::Block>;

// The counts of cases and statuses, and whether the run is whole.
doc::Paragraph run_totals(const Report& report);

Blocks disturbance_warning(const Report& report);

// The rows that failed or ended in an error.
Blocks problem_summary(const Report& report);

// For operations with experts, whose baseline is weak: the geometric-mean share of the roofline and the worst
// case, per mode, layout, routing and contender.
Blocks roofline_summary(const Report& report);

// The geometric-mean speedup and the worst case, per op, granularity, accumulation and contender.
Blocks speedup_summary(const Report& report);

// Where variants raced: the best of each case, and how far the planner's pick is behind it.
Blocks variant_summary(const Report& report);

// Where a plug-in's variants raced: the winner of each case, and the time of the next best.
Blocks winner_summary(const Report& report);

// The time that one forward pass spends in the report's layers of a model, per token count, mode and
// contender.
Blocks forward_pass_summary(const Report& report);

// What quantizing costs on each real tensor, the worst first.
Blocks tensor_summary(const Report& report);

}  // namespace fp8bench
