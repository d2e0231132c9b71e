// Bring-up results as documents, which every output format is made from.
#pragma once

#include "commands/bringup/fleet.hpp"
#include "commands/bringup/record.hpp"
#include "commands/bringup/rules.hpp"
#include "report/render/render.hpp"

namespace fp8bench::bringup {

// Each refers to its argument, which must outlive it.
Presentation present(const NodeReport& report);
Presentation present(const Fleet& fleet);
Presentation present(const Baseline& baseline);

}  // namespace fp8bench::bringup
