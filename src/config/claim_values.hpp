// Reads and writes the claims whose text is more than one name or number. keys.cpp has their rows.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "numerics/judge/claim.hpp"

namespace fp8bench::config {

using Text = std::string_view;
using ClaimText = std::optional<std::string>;

void claim_op(Claim& claim, Text text, Text where);
void claim_transposed(Claim& claim, Text text, Text where);
void claim_ignored(Claim& claim, Text text, Text where);
void claim_tolerance(Claim& claim, Text text, Text where);

// A run's dump holds its tolerance only with `--match none`, where nothing else would judge the result.
ClaimText tolerance_text(const Claim& claim);

// Each refines the claim's tensor core.
void claim_instruction(Claim& claim, std::string_view text, std::string_view where);
void claim_tensor_core(Claim& claim, std::string_view text, std::string_view where);
std::optional<std::string> instruction_text(const Claim& claim);
std::optional<std::string> tensor_core_text(const Claim& claim);

}  // namespace fp8bench::config
