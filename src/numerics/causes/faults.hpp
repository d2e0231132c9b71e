// The known faults of GEMM kernels. Each tries to reproduce an excerpt's result.
#pragma once

#include "numerics/causes/replay.hpp"

namespace fp8bench {

// term_faults.cpp: terms that are left out of the sum, or do not belong in it.
Reproduction replay_missing_bias(const GemmExcerpt& excerpt);
Reproduction replay_overwritten_c(const GemmExcerpt& excerpt);
Reproduction replay_second_addition(const GemmExcerpt& excerpt);
Reproduction replay_other_format(const GemmExcerpt& excerpt);
Reproduction replay_dropped_tail(const GemmExcerpt& excerpt);
Reproduction replay_unmasked_tail(const GemmExcerpt& excerpt);

// scale_faults.cpp
Reproduction replay_transposed_scales(const GemmExcerpt& excerpt);
Reproduction replay_exchanged_scales(const GemmExcerpt& excerpt);
Reproduction replay_other_layout(const GemmExcerpt& excerpt);
Reproduction replay_zero_byte(const GemmExcerpt& excerpt);
Reproduction replay_rounded_scales(const GemmExcerpt& excerpt);

// block_faults.cpp
Reproduction replay_other_blocks_scale(const GemmExcerpt& excerpt);

// sum_faults.cpp: the right terms, in the wrong arithmetic.
Reproduction replay_gain(const GemmExcerpt& excerpt);
Reproduction replay_narrow_sum(const GemmExcerpt& excerpt);
Reproduction replay_fast_accumulation(const GemmExcerpt& excerpt);

}  // namespace fp8bench
