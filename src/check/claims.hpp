// Reads a producer's claims from flags and from a dump's metadata.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/values.hpp"
#include "dump/claims.hpp"
#include "tensors/safetensors.hpp"

namespace fp8bench {

// A claim is made by a flag or by a key of the file's metadata, under one name.
struct ClaimKey {
  std::string name;
  std::string value_name;
  std::string help;
  std::optional<std::string> only_for;  // an operation
  void (*read)(Claims& claims, std::string_view text, std::string_view where);
  bool of_fusions = false;

  [[nodiscard]] std::string flag() const;  // such as "--k-splits"
};

const std::vector<ClaimKey>& claim_keys();

// The value of --match. Throws InputError, naming `where`.
Match parse_required_match(std::string_view text, std::string_view where);

// Throws InputError for a flag's bad value, which is no fault of any one file.
void validate_claims(const Metadata& flags);

// `flags` holds values by key name, and overrides the file. Throws InputError for a bad value.
Claims read_claims(const SafetensorsFile& file, const Metadata& flags);

}  // namespace fp8bench
