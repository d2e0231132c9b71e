// Tests guesses at what a kernel multiplied in place of its inputs.
#pragma once

#include <string>
#include <vector>

#include "numerics/causes/excerpt.hpp"

namespace fp8bench {

// A fault, once it has given the excerpt's result.
struct Reproduction {
  Match match = Match::none;  // `none` if it has not
  std::string sentence;
  double gain = 0;             // less 1, of the fault that is a gain
  std::int64_t witnesses = 0;  // outputs that show the fault
};

struct Guess {
  std::string sentence;
  SmallGemm gemm;
  bool needs_bits = false;  // it is one of so many that some would come near by chance
};

// The guess whose product matches the result best, if that is better than the true inputs' does. Only those
// that come nearest in exact arithmetic are judged.
Reproduction replay(const GemmExcerpt& excerpt, const std::vector<Guess>& guesses);

// The verdict on the excerpt's result as one of `gemm`.
Verdict judge_excerpt(const GemmExcerpt& excerpt, const SmallGemm& gemm,
                      std::optional<Accumulate> accumulate);

}  // namespace fp8bench
