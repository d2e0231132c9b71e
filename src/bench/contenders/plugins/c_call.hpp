// Calls a library of fp8bench/plugin.h, which gets any operation's tensors and keys by name.
#pragma once

#include <fp8bench/plugin.h>

#include "bench/runner/contender.hpp"
#include "config/call.hpp"

namespace fp8bench {

StepOffer offer_from_c(const fp8bench_plugin& plugin, const Call& call, const OfferRequest& request);

}  // namespace fp8bench
