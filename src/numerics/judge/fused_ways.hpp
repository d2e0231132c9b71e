// The ways in which a kernel may have computed a norm or an activation: its function, and its roundings.
#pragma once

#include <string>
#include <vector>

#include "numerics/judge/claim.hpp"
#include "numerics/model/roundings.hpp"

namespace fp8bench {

struct FusedWay {
  Fusion fusion;
  Roundings roundings = 0;
};

// `evident` has what the tensors show: whether there is a residual, and whether the activation has a gate.
// This adds what is claimed, and has defaults for the rest.
Fusion claimed_fusion(const Fusion& evident, const Claim& claim);

// The functions that differ from `fusion` only in what the claim leaves open. Those that need no claim come
// first, and the very first is `fusion`.
std::vector<Fusion> open_fusions(Producer producer, const Fusion& fusion, const Claim& claim);

// Every choice of the places that this function has. Those with a name come first, and then the simplest.
std::vector<Roundings> all_roundings(Producer producer, const Fusion& fusion, Element wide);

// The flags that claim `found`, where that is another function than a file is taken to have.
std::vector<std::string> flags_to_claim(const Fusion& found, const Claim& claim);

// Such a result is right only if the kernel was meant to compute that function, so the verdict becomes
// undecided and names the flags.
void require_claim_of_function(Verdict& verdict, const Fusion& found, const Claim& claim);

// Such as "silu, gate_layout gate_first, rounding none".
std::string describe_way(Producer producer, const FusedWay& way);

// What a kernel that means to compute one function may compute instead.
struct FusionFault {
  const char* cause;
  Fusion fusion;
};
std::vector<FusionFault> faults_of(Producer producer, const Fusion& right);

}  // namespace fp8bench
