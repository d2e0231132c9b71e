// Real values that NaN or infinity destroys. Error norms pass over such elements, which suits generated
// hazards, but would make a ruined tensor look like the best of a checkpoint.
#pragma once

#include "core/case.hpp"
#include "core/verdict.hpp"

namespace fp8bench {

// For a case on real weights whose result is not all finite: takes away the figures that are about the rest,
// says why, and fails a tolerance against the input.
void note_destroyed(Verdict& verdict, const Case& spec);

}  // namespace fp8bench
