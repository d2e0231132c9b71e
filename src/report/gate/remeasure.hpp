// A gated run repeats up to kRemeasurements times: apply_gate, run the suspects() again with
// all their contenders, and replace_measurements. So a case fails only if it is slow every time.
#pragma once

#include <string>
#include <vector>

#include "report/gate/gate.hpp"

namespace fp8bench {

inline constexpr int kRemeasurements = 2;

// The ids of the cases whose speed is in doubt, or that were disturbed.
std::vector<std::string> suspects(const Comparison& comparison);

// Puts each row of `again` in the place of the same case and kernel, with a note. A failure or an error is
// never replaced, and neither a skip nor a pass in a disturbed case replaces anything.
void replace_measurements(Report& report, const std::vector<Row>& again);

}  // namespace fp8bench
