// Which configuration of cuBLASLt runs a step. Nothing here needs a GPU.
#pragma once

#include <functional>

#include "bench/contenders/cublaslt/winners.hpp"
#include "bench/runner/contender.hpp"

namespace fp8bench {

struct ConfigSpace {
  const CublasLtChoices& choices;
  std::function<StepOffer(const CublasLtConfig&)> offer_of;
  Winners winners;
  std::string problem;  // its key among the winners
};

// The first of these that is right and that the request's effort allows: the pinned one; an earlier search's
// winner; this search's; the fastest of the heuristic's candidates. If none is right, the last of those.
StepOffer choose_config(const ConfigSpace& space, const OfferRequest& request);

}  // namespace fp8bench
