// The charts of a run's steps and errors, and of a comparison. One for which there is no data has no panels.
#pragma once

#include "report/gate/gate.hpp"
#include "report/record/record.hpp"
#include "report/render/document.hpp"

namespace fp8bench {

doc::Chart steps_chart(const Report& report);
doc::Chart error_chart(const Report& report);
doc::Chart changes_chart(const Comparison& comparison);

}  // namespace fp8bench
