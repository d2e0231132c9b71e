#include "bench/contenders/plugins/claims.hpp"

#include <fmt/format.h>

#include <set>

#include "base/core/errors.hpp"

namespace fp8bench {
namespace {

// Right kernels differ in these, so a case at its default takes any.
const std::set<std::string_view> kKernelsChoices{"recipe", "rounding", "k_splits", "instruction"};
// These are about a file, or are for the run to decide.
const std::set<std::string_view> kNotOfPlugins{"op",    "transposed", "ignore",          "target_sm",
                                               "scale", "tolerance",  "input_tolerance", "tensor_core"};

Claim claim_of(const std::map<std::string, std::string>& claims) {
  Claim claim{.required = Match::none};
  add_claims(claim, {claims.begin(), claims.end()}, "CLAIMS: ");
  return claim;
}

}  // namespace

void require_plugin_claims(const std::map<std::string, std::string>& claims) {
  for (const auto& [name, value] : claims) {
    naming("CLAIMS", [&key = name] { require_claim_key(key, "no claim"); });
    if (kNotOfPlugins.contains(name))
      throw InputError(
          fmt::format("CLAIMS: a plug-in cannot claim {}, which is for the run or a file to say", name));
  }
  if (claim_of(claims).required == Match::none && claims.contains("match"))
    throw InputError("CLAIMS: a plug-in cannot loosen its own check; run it with --match none --tolerance X");
}

StepClaims claims_on_step(const std::map<std::string, std::string>& claims, const Case& spec,
                          const Step& step) {
  const Claim own = claim_of(claims);
  const Claim asked = with_case({.origin = Origin::plugin}, spec);
  StepClaims found{.match = own.required};
  for (const auto& [name, value] : claims) {
    const config::Key& key = config::key_named(name);
    if (name == "match" || !key.is_claim_of(operation_named(step.facts().op))) continue;
    const std::optional<std::string> text = key.claim->text(own);  // absent at some defaults
    const std::optional<std::string> of_case = key.claim->text(asked);
    if (!text || text == of_case) continue;
    const bool is_stricter = name == "accumulate" && own.accumulate == Accumulate::precise;
    if (!is_stricter && (of_case || !kKernelsChoices.contains(name)))
      return {.conflict =
                  fmt::format("it claims {} {}, and the case has {}", name, *text, of_case.value_or("none"))};
    found.added[name] = *text;
  }
  return found;
}

}  // namespace fp8bench
