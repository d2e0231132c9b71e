// The errors of a model's tokens, worked out on the host.
#pragma once

#include <functional>

#include "commands/advise/advice.hpp"

namespace fp8bench::advise {

// Gives each FP8 line its errors, unless its mode lacks some of the matrices. `starting` is told the index of
// each case. Throws InputError where the files do not fit the cases.
void add_errors(Advice& advice, const std::vector<Case>& cases,
                const std::function<void(std::size_t)>& starting);

}  // namespace fp8bench::advise
