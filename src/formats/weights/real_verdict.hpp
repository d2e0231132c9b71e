// What a verdict on a checkpoint's values cannot claim.
#pragma once

#include "base/core/case.hpp"
#include "base/core/verdict.hpp"

namespace fp8bench {

// Whether x is generated but scaled by the checkpoint's static scale, which was made for real activations.
// Its error would then only show how far the generated values are from those.
bool misscales_generated_x(const Case& spec);

// For a case on real weights. It takes away the figures that would mislead, and says why:
// - Error norms pass over NaN and infinity, which would make a destroyed tensor look like the best of its
//   checkpoint. Such a case does not pass either.
// - The quantization error is dropped where misscales_generated_x().
void qualify_for_real_data(Verdict& verdict, const Case& spec);

}  // namespace fp8bench
