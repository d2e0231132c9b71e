// From the rows of a run to the layers of each line's forward pass.
#pragma once

#include "commands/advise/advice.hpp"

namespace fp8bench::advise {

// `report` is the run of `cases`, whole or not. A result that is wrong, skipped or disturbed gives a problem
// in place of a time.
void add_times(Advice& advice, const std::vector<Case>& cases, const Report& report);

}  // namespace fp8bench::advise
