// The work behind the Python package's functions.
#pragma once

#include "base/json/text.hpp"

namespace fp8bench {

// The request's "do" is one of "locate", "check", "run", "render" and "save".
Json answer_python(const Json& request);

}  // namespace fp8bench
