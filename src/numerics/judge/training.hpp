// What FP8 training adds to a GEMM's and a quantizer's results.
#pragma once

#include <vector>

#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench {

// The product that an FP8 output stores: the real one over `out_scale`. It lasts as long as `memory`.
GemmInputs in_units_of_output(Backend& backend, GemmInputs inputs, float out_scale,
                              std::vector<Memory>& memory);

// Adds the verdict on a quantizer's second, transposed copy to that on its first, which has passed.
void add_second_copy(Verdict& verdict, const Verdict& second);

// Fails a verdict that has passed, unless `recorded` is the input's largest magnitude.
void judge_recorded_amax(Verdict& verdict, Backend& backend, const Matrix& input, const Matrix& recorded);

}  // namespace fp8bench
