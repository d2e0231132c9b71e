// Says when a result's data could not have shown a wrong scale index.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/core/verdict.hpp"
#include "numerics/backend/backend.hpp"

namespace fp8bench {

// `scales` pairs each grid with its owner's name, such as "x's". The note is empty unless a grid has several
// scales, all within half a bf16 ulp of one another.
std::string equal_scales_note(Backend& backend, const std::vector<std::pair<std::string, Matrix>>& scales);

// Adds that note to a quantizer's verdict, if it passed.
void note_equal_scales(Verdict& verdict, Backend& backend, const ScaledMatrix& quantized);

}  // namespace fp8bench
