// Says when a result's data could not have shown a wrong scale index.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "reference/backend.hpp"

namespace fp8bench {

// `scales` pairs each grid with its owner's name, such as "x's". The note is empty unless a grid has several
// scales, all within half a bf16 ulp of one another.
std::string equal_scales_note(Backend& backend, const std::vector<std::pair<std::string, Matrix>>& scales);

}  // namespace fp8bench
