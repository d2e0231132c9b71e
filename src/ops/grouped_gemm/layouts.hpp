// Where the experts' rows lie in x and out, and the int32 tensor that says so.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/grouped/problem.hpp"
#include "numerics/judge/grouped_judge.hpp"

namespace fp8bench {

inline constexpr std::int32_t kNoExpert = -1;

// "offsets", "m_indices" or "masked_m".
std::string counts_name(ExpertLayout layout);

// All of x's rows, padding too, for experts with these counts.
int64_t rows_with_padding(ExpertLayout layout, const std::vector<int64_t>& counts);

// The values of the layout's tensor.
std::vector<std::int32_t> encode_counts(ExpertLayout layout, const std::vector<int64_t>& counts);

// The reverse, for an x of `rows` rows; `values` has the layout's length. Aligned experts may start anywhere.
// Throws InputError for values that are negative, decrease or overrun the rows.
std::vector<ExpertRun> decode_counts(ExpertLayout layout, const std::vector<std::int32_t>& values,
                                     int experts, int64_t rows);

}  // namespace fp8bench
