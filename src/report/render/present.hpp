// Runs and comparisons, ready for any format. A presentation refers to its arguments, which must outlive it.
#pragma once

#include "report/gate/gate.hpp"
#include "report/record/record.hpp"
#include "report/render/render.hpp"

namespace fp8bench {

Presentation present(const Report& report);

// A run with a baseline: the report, and the changes. Its JSON is a report with one more key, "comparison".
Presentation present(const Report& report, const Comparison& comparison);

// The changes alone. `current` adds its charts to the HTML page.
Presentation present_changes(const Comparison& comparison, const Report& current);

}  // namespace fp8bench
