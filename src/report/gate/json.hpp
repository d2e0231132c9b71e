// Comparisons as JSON text.
#pragma once

#include <optional>
#include <string>

#include "report/gate/gate.hpp"
#include "report/record/json.hpp"

namespace fp8bench {

std::string comparison_to_json(const Comparison& comparison);

// A run with a baseline: a report with one more key, "comparison".
std::string report_to_json(const Report& report, const Comparison& comparison);

// The comparison in such a report. Throws InputError if it is damaged.
std::optional<Comparison> comparison_in(const SavedReport& saved);

}  // namespace fp8bench
