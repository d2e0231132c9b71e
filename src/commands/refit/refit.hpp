// Refits the planner to saved reports.
#pragma once

#include <filesystem>
#include <vector>

#include "report/render/document.hpp"

namespace fp8bench {

// Rewrites the constants in `header`, and returns how the planner picks with the old and the new. Throws
// InputError before it writes anything.
doc::Document refit_planner(const std::filesystem::path& header,
                            const std::vector<std::filesystem::path>& reports);

}  // namespace fp8bench
