// Names the fault that gave a quantization, if replaying a known one on all of it gives that result.
#pragma once

#include <string>
#include <vector>

#include "numerics/judge/code_trials.hpp"

namespace fp8bench {

struct WrongQuantization {
  Backend& backend;
  CodeTrials& trials;
  ScaleSurvey scales;  // as they were judged, by the nearest recipe
  CodeSurvey codes;
  ScaledMatrix result;
  std::vector<Quantizer> quantizers;  // that the claim allows
};

struct QuantizeCause {
  std::string name;  // for `accuracy.cause`; empty where no known fault gives the result
  std::string sentence;
};

QuantizeCause find_cause(const WrongQuantization& wrong);

}  // namespace fp8bench
