// The errors of a GEMM result and the limits on them, whatever arithmetic gave it.
#pragma once

#include <optional>

#include "numerics/judge/expectations.hpp"

namespace fp8bench {

// What quantizing the operands cost, which is the same for every result. The other fields are left empty.
Accuracy quantization_cost(Expectations& expectations);
// The shares of w's values that were flushed or saturated, if its wide values are known.
void note_lost_weights(Accuracy& accuracy, Backend& backend, const GemmInputs& inputs);

// Adds `kernel_error` to a verdict that has an accuracy, and applies the default limit or the tolerance.
// `arithmetic` is what the result is taken to have.
void judge_errors(Verdict& verdict, Expectations& expectations, const GemmResults& results,
                  const Arithmetic& arithmetic, const std::optional<Tolerance>& tolerance);

// Where and how a comparison fails. `gain` is one that is known to hold for every element.
std::string diagnose(Expectations& expectations, const GemmResults& results, const GemmComparison& comparison,
                     double gain = 0);

}  // namespace fp8bench
