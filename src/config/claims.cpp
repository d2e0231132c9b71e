#include "config/claims.hpp"

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "config/spelling.hpp"
#include "formats/dump/writer.hpp"

namespace fp8bench {

const std::vector<const config::Key*>& claim_keys() {
  static const std::vector<const config::Key*> kKeys = [] {
    std::vector<const config::Key*> keys;
    for (const config::Key& key : config::all_keys()) {
      if (key.claim) keys.push_back(&key);
    }
    return keys;
  }();
  return kKeys;
}

StatedClaim read_claim(const Metadata& flags, const Metadata& metadata) {
  StatedClaim stated{{.origin = Origin::file, .poisoned = metadata.contains(kPoisonedKey)}};
  for (const config::Key* key : claim_keys()) {
    if (const auto flag = flags.find(key->name); flag != flags.end()) {
      key->claim->read(stated.claim, flag->second, key->flag());
    } else if (const auto entry = metadata.find(key->name); entry != metadata.end()) {
      try {
        key->claim->read(stated.claim, entry->second, "__metadata__." + entry->first);
      } catch (const InputError& error) {
        stated.errors[key] = error.what();
      }
    }
  }
  return stated;
}

void add_claims(Claim& claim, const Metadata& claims, std::string_view where) {
  for (const auto& [name, text] : claims)
    config::key_named(name).claim->read(claim, text, std::string(where) + name);
}

void require_claim_key(const std::string& name, std::string_view is_not) {
  std::vector<std::string> known;
  for (const config::Key* key : claim_keys()) known.emplace_back(key->name);
  if (std::ranges::count(known, name) > 0) return;
  throw InputError(fmt::format("{} is {}{} The claims: {}", quoted_text(name), is_not,
                               config::suggestion(name, known), joined(known)));
}

Metadata claim_as_metadata(const Claim& claim, const Operation& operation) {
  Metadata metadata;
  for (const config::Key* key : claim_keys()) {
    if (!key->is_claim_of(operation) || key->claim->text == nullptr) continue;
    if (const std::optional<std::string> text = key->claim->text(claim)) metadata.emplace(key->name, *text);
  }
  return metadata;
}

}  // namespace fp8bench
