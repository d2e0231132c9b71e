#include "config/claims.hpp"

#include "base/core/errors.hpp"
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

Metadata claim_as_metadata(const Claim& claim, const Operation& operation) {
  Metadata metadata;
  for (const config::Key* key : claim_keys()) {
    if (!key->is_claim_of(operation) || key->claim->text == nullptr) continue;
    if (const std::optional<std::string> text = key->claim->text(claim)) metadata.emplace(key->name, *text);
  }
  return metadata;
}

}  // namespace fp8bench
