// `--device cpu`: what the reference predicts of a case, with no kernel run.
#pragma once

#include "core/case.hpp"
#include "record/record.hpp"

namespace fp8bench {

// The row of the kernel "model", with its id and fields. The first of the case's target_sm picks the
// arithmetic. A large case is sampled, and the row's notes say how. Throws InputError where the case's
// weights or activations cannot be read.
Row predict_row(const Case& spec);

}  // namespace fp8bench
