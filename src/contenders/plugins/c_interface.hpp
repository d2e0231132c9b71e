// The two ways to call a library of fp8bench/plugin.h, and what they share.
#pragma once

#include <fp8bench/plugin.h>

#include <stdexcept>

#include "bench/contender.hpp"
#include "contenders/plugins/call.hpp"

namespace fp8bench {

// Through offer_gemm or offer_quantize.
StepOffer typed_offer(const fp8bench_plugin& plugin, const OfferRequest& request);
// Through `offer`.
StepOffer named_offer(const fp8bench_plugin& plugin, const Call& call, const OfferRequest& request);

inline fp8bench_device device_in_c(const LaunchOptions& options) {
  return {options.device.sm, options.device.sm_count, options.dependent_launch};
}

inline StepOffer offer_from_c(const fp8bench_offer& offer, decltype(StepOffer::bind) bind) {
  if (offer.refusal != nullptr) return {.refusal = *offer.refusal != 0 ? offer.refusal : "it declined"};
  return {.variant = offer.variant != nullptr ? offer.variant : "",
          .workspace_bytes = offer.workspace_bytes,
          .bind = std::move(bind)};
}

inline void require_launched(const char* error) {
  if (error != nullptr) throw std::runtime_error(std::string("the plug-in's launch failed: ") + error);
}

}  // namespace fp8bench
