// A plug-in that is a Python file, or an object of the Python caller.
#pragma once

#include "bench/contenders/plugin.hpp"
#include "config/call.hpp"

namespace fp8bench {

// Throws InputError with the cause alone.
PluginInfo inspect_python(const PluginSource& source);

// Unless `may_return`, the results must be in our tensors as soon as the launch ends.
StepOffer python_offer(const PluginSource& source, const PluginInfo& info, const std::string& variant,
                       const Call& call, const OfferRequest& request, bool may_return);

}  // namespace fp8bench
