// A Claim as text: in the flags of `check`, and in a dump's metadata. Both go by the table of keys.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/keys.hpp"
#include "formats/tensors/safetensors.hpp"

namespace fp8bench {

// The keys that a file can claim.
const std::vector<const config::Key*>& claim_keys();

// Throws InputError unless `name` is one of those. `is_not` completes the message, as in "no claim".
void require_claim_key(const std::string& name, std::string_view is_not);

struct StatedClaim {
  Claim claim;
  // The metadata's values that make no sense, by key. A file of an operation that lacks such a key may use it
  // as it likes.
  std::map<const config::Key*, std::string> errors;
};

// `flags` holds values by key name, and overrides the metadata. Throws InputError for a flag's bad value.
StatedClaim read_claim(const Metadata& flags, const Metadata& metadata = {});

// Overrides these keys. Throws InputError for a bad value, with `where` before the key's name.
void add_claims(Claim& claim, const Metadata& claims, std::string_view where = "");

// The reverse, for the keys of one operation.
Metadata claim_as_metadata(const Claim& claim, const Operation& operation);

}  // namespace fp8bench
