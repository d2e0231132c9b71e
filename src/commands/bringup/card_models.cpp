#include "commands/bringup/card_models.hpp"

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <set>
#include <sstream>

#include "base/text/text.hpp"

namespace fp8bench::bringup {
namespace {

std::set<std::string> words_of(std::string text) {
  std::ranges::replace(text, '-', ' ');
  std::istringstream words(lower_case(std::move(text)));
  return {std::istream_iterator<std::string>(words), {}};
}

bool is_named(const Inventory& card, std::initializer_list<const char*> any_of) {
  return std::ranges::any_of(any_of, [&](const char* word) { return is_model(card.name, word); });
}

}  // namespace

std::string model_of(const std::string& name) { return name.substr(0, name.find(" MIG ")); }

bool is_model(const std::string& name, const std::string& expected) {
  return std::ranges::includes(words_of(name), words_of(expected));
}

std::string describe_order(const std::string& name, const std::string& expected) {
  return "the model is " + name + ", and " + expected + " was expected";
}

bool has_known_limits(const Inventory& card) {
  return card.sm == 90 && is_named(card, {"H100", "H200"}) && card.mig != true;
}

std::optional<double> healthy_tflops(const Inventory& card) {
  // The SXM cards of both models gave 1,195 to 1,214 TFLOPS.
  constexpr double kSxmTflops = 1200;
  constexpr double kSxmWatts = 700;
  if (!has_known_limits(card) || is_named(card, {"PCIe", "NVL"})) return std::nullopt;
  // Speed falls more slowly than power, so this asks no more of a capped card than it can give.
  return kSxmTflops * std::min(card.power_limit_w.value_or(kSxmWatts) / kSxmWatts, 1.0);
}

bool shares_power_limit(const Inventory& card) { return is_named(card, {"GH200", "GB200", "GB300", "GB10"}); }

bool has_no_ecc_by_design(const Inventory& card) {
  return card.ecc != true && is_named(card, {"GeForce", "GB10", "Thor"});
}

}  // namespace fp8bench::bringup
