// A plug-in's CLAIMS. They can settle what a case leaves open, and ask for more than it does, but never less.
#pragma once

#include <map>
#include <string>

#include "config/claims.hpp"

namespace fp8bench {

// Throws InputError for an unknown key, a bad value, or a claim that would loosen the check.
void require_plugin_claims(const std::map<std::string, std::string>& claims);

struct StepClaims {
  Metadata added;  // to those of the case
  Match match = Match::none;
  std::string conflict;  // why the plug-in computes something else than the case; empty where it does not
};

StepClaims claims_on_step(const std::map<std::string, std::string>& claims, const Case& spec,
                          const Step& step);

}  // namespace fp8bench
