// Bring-up results as documents, which every output format is made from.
#pragma once

#include "bringup/fleet.hpp"
#include "bringup/record.hpp"
#include "bringup/rules.hpp"
#include "render/render.hpp"

namespace fp8bench::bringup {

// Each refers to its argument, which must outlive it.
Presentation present(const NodeReport& report);
Presentation present(const Fleet& fleet);
Presentation present(const Baseline& baseline);

}  // namespace fp8bench::bringup
