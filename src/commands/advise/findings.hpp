// What the figures support, in words.
#pragma once

#include "commands/advise/advice.hpp"

namespace fp8bench::advise {

// On time, then on error. The last is the conclusion.
std::vector<std::string> findings(const Advice& advice);

// Such as "3.71%", and "~3.71%" from a sample.
std::string error_text(double error, bool sampled);

}  // namespace fp8bench::advise
