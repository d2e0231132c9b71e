// The charts that compare contenders' times alone. One for which there is no data has no panels.
#pragma once

#include "report/record/record.hpp"
#include "report/render/document.hpp"

namespace fp8bench {

// Microseconds by contender: lines against M for a shape that has several M, and else bars for each case.
doc::Chart times_chart(const Report& report);
doc::Chart speedup_chart(const Report& report);
doc::Chart throughput_chart(const Report& report);
doc::Chart roofline_chart(const Report& report);

}  // namespace fp8bench
