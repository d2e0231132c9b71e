// Who was fastest, by the time alone. A summary for which the report has no rows is empty.
#pragma once

#include "report/render/summaries.hpp"

namespace fp8bench {

// The winner, and its lead over the nearest rivals.
Blocks standings_summary(const Report& report);

// The geometric-mean speedup and the worst case, per op, granularity, accumulation and contender.
Blocks speedup_summary(const Report& report);

// For operations with experts: the geometric-mean share of the roofline and the worst case, per mode, layout,
// routing and contender.
Blocks roofline_summary(const Report& report);

// Where variants raced: the best of each case, and how far the planner's pick is behind it.
Blocks variant_summary(const Report& report);

// Where a plug-in's variants raced: the winner of each case, and the time of the next best.
Blocks winner_summary(const Report& report);

}  // namespace fp8bench
