// Saves a step so that `fp8bench check` judges it as the run did.
#pragma once

#include "formats/dump/writer.hpp"
#include "ops/step.hpp"

namespace fp8bench {

// Adds its tensors and the claim under the names of its operation; nothing where it is none.
void save_step(DumpWriter& dump, const Step& step, const Tensors& tensors, Claim claim);

}  // namespace fp8bench
