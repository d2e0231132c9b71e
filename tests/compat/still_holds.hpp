// Compares what the program gives now with what a release gave.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

namespace fp8bench::test {

// Objects may have gained keys, and notes lines at their end. All else must be as it was, but for a figure's
// last bits, which depend on the maths library and on how many cores share a sum.
inline testing::AssertionResult still_holds(const nlohmann::json& released, const nlohmann::json& now,
                                            const std::string& path = "") {
  constexpr double kLastBits = 1e-9;
  const bool may_grow = released.is_object() || (path.ends_with("/notes") && released.size() < now.size());
  const bool alike = released.type() == now.type() && (may_grow || released.size() == now.size());
  if (released.is_structured() && alike) {
    for (const auto& [key, value] : released.items()) {
      const std::string place = std::string(path).append("/").append(key);
      if (now.is_object() && !now.contains(key)) return testing::AssertionFailure() << place << " is gone";
      auto result = still_holds(value, now.is_object() ? now.at(key) : now.at(std::stoul(key)), place);
      if (!result) return result;
    }
    return testing::AssertionSuccess();
  }
  if (released == now) return testing::AssertionSuccess();
  if (released.is_number_float() && now.is_number() &&
      std::abs(now.get<double>() / released.get<double>() - 1) <= kLastBits) {
    return testing::AssertionSuccess();
  }
  constexpr std::size_t kShown = 600;
  return testing::AssertionFailure() << path << " was " << released.dump().substr(0, kShown) << " and is "
                                     << now.dump().substr(0, kShown);
}

}  // namespace fp8bench::test
