// Advice as one table, one chart and its findings.
#pragma once

#include "commands/advise/advice.hpp"
#include "report/render/render.hpp"

namespace fp8bench::advise {

// `advice` must outlive the result.
Presentation present_advice(const Advice& advice);

}  // namespace fp8bench::advise
