// The version of this build.
#pragma once

#include "report/record/record.hpp"

namespace fp8bench {

// Without the versions of any library.
ToolInfo build_version();

}  // namespace fp8bench
