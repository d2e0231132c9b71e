// What the producer of a result says about it. Whatever is absent is inferred or searched for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/values.hpp"
#include "tensors/safetensors.hpp"

namespace fp8bench {

struct Claims {
  std::optional<Granularity> granularity;
  std::optional<Granularity> weight_granularity;
  std::optional<Accumulate> accumulate;
  std::optional<int> k_splits;
  std::optional<int> sm;
  std::optional<Recipe> recipe;
  std::optional<ScaleChoice> scale;
  std::optional<ScaleFormat> scale_format;
  Match required = Match::bounded;
  bool poisoned = false;
};

// A claim is made by a flag or by a key of the file's metadata, under one name.
struct ClaimKey {
  std::string name;
  std::string value_name;
  std::string help;
  std::optional<Op> only_for;
  void (*read)(Claims& claims, std::string_view text, std::string_view where);

  [[nodiscard]] std::string flag() const;  // such as "--k-splits"
};

const std::vector<ClaimKey>& claim_keys();

// `flags` holds values by key name, and overrides the file. Throws InputError for a bad value.
Claims read_claims(const SafetensorsFile& file, const Metadata& flags);

// The keys of a dump's metadata that no flag sets.
inline constexpr const char* kCaseKey = "case";
inline constexpr const char* kKernelKey = "kernel";
inline constexpr const char* kPoisonedKey = "poisoned";

}  // namespace fp8bench
