// Copies scales into the form that cuBLASLt takes.
#pragma once

#include "numerics/backend/backend.hpp"

namespace fp8bench {

// Writes the scales of `from` as those of `as`, whose scaling is the same or finer. Rows that `from` lacks
// are left as they are.
void restate_scales(Backend& backend, const ScaledMatrix& from, const Operand& as, void* to,
                    int64_t batch = 0);

}  // namespace fp8bench
