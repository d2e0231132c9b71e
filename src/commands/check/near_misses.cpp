#include "commands/check/near_misses.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "config/spelling.hpp"

namespace fp8bench {
namespace {

// What engines call the same things, folded, and the claim.
constexpr auto kEnginesNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"usefastaccum", "accumulate"},
    {"fastaccum", "accumulate"},
    {"fastaccumulation", "accumulate"},
    {"splitk", "k_splits"},
    {"hiddenact", "activation"},
    {"actfn", "activation"},
    {"rmsnormeps", "epsilon"},
    {"gateorder", "gate_layout"},
    {"applyrouterweightoninput", "router_weight"},
    {"scalefmt", "scale_format"},
});

std::size_t common_start(std::string_view one, std::string_view other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

bool can_have(const config::Key& claim, std::string_view value) try {
  Claim scratch;
  claim.claim->read(scratch, value, "");
  return true;
} catch (const InputError&) {
  return false;
}

}  // namespace

bool is_misspelling(std::string_view key, const config::Key& claim) {
  const std::string word = config::folded(key);
  const std::string name = config::folded(claim.name);
  if (std::ranges::count(kEnginesNames, std::pair<std::string_view, std::string_view>(word, claim.name)) > 0)
    return true;
  // Short names are one letter from other words, as `match` is from `batch`.
  const std::size_t slips = name.size() < 6 ? 0 : name.size() < 9 ? 1 : 2;
  constexpr std::size_t kOtherEnding = 4;  // as in "accumulation"
  if (word.size() > name.size() + kOtherEnding) return false;
  return edit_distance(word, name) <= slips || (slips == 2 && common_start(word, name) + 1 >= name.size());
}

bool is_paraphrase(std::string_view key, std::string_view value, const config::Key& claim) {
  constexpr std::size_t kLongest = 64;
  constexpr std::size_t kTelling = 3;
  const std::string word = config::folded(key);
  const std::string name = config::folded(claim.name);
  if (word.size() < 2 || word.size() > kLongest || claim.name == "ignore") return false;
  const bool is_alike = edit_distance(word, name) <= std::min<std::size_t>(2, name.size() / 2) ||
                        common_start(word, name) >= kTelling || name.ends_with(word) ||
                        (name.size() > kTelling && word.find(name) != std::string::npos);
  return is_alike && can_have(claim, value);
}

}  // namespace fp8bench
