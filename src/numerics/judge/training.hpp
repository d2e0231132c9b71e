// What FP8 training adds to a GEMM's and a quantizer's results.
#pragma once

#include <vector>

#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench {

// Nearly the same product, with the factor moved into x's scales and the addends. It lasts as long as
// `memory`.
GemmInputs without_out_factor(Backend& backend, GemmInputs inputs, std::vector<Memory>& memory);

// An `out_scale` under which few outputs saturate, from a sample of them.
float calibrated_out_scale(Backend& backend, const GemmInputs& inputs, Element format);

// Adds the verdict on a quantizer's second, transposed copy to that on its first, which has passed.
void add_second_copy(Verdict& verdict, const Verdict& second);

// Fails a verdict that has passed, unless `recorded` is the input's largest magnitude.
void judge_recorded_amax(Verdict& verdict, Backend& backend, const Matrix& input, const Matrix& recorded);

}  // namespace fp8bench
