// A plug-in that is a shared library.
#pragma once

#include "bench/contenders/plugin.hpp"
#include "config/call.hpp"

namespace fp8bench {

// Throws InputError with the cause alone.
PluginInfo inspect_library(const std::filesystem::path& path);

StepOffer library_offer(const std::filesystem::path& path, const Call& call, const OfferRequest& request);

}  // namespace fp8bench
