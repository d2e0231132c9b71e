// What a judge of quantizers must know of MXFP8's scales, beyond their recipe.
#pragma once

#include "numerics/backend/backend.hpp"
#include "numerics/judge/claim.hpp"

namespace fp8bench {

// For ScaleSurvey::amax_with_nan. Engines give a group with a NaN the scale 255, and ours keep the NaN in its
// value. Empty unless the result may be an engine's.
OwnedMatrix amax_with_nan(Backend& backend, const Matrix& input, const ScaledMatrix& result,
                          const Claim& claim);

// A GEMM may read the padding of tiled scales. A launch that leaves it other than zero fails, and a file gets
// a note, since whatever saved it may have padded it.
void judge_scale_padding(Verdict& verdict, Backend& backend, const Matrix& scales, const Claim& claim);

}  // namespace fp8bench
