#pragma once

#include "report/render/summaries.hpp"

namespace fp8bench {

// The time that one forward pass spends in the report's layers of a model, per token count, mode and
// contender. It is empty where no model's layer was timed.
Blocks forward_pass_summary(const Report& report);

}  // namespace fp8bench
