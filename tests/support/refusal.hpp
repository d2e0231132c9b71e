// Asserts that bad input is refused for the right reason.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "base/core/errors.hpp"

namespace fp8bench::test {

inline testing::AssertionResult refused(const std::function<void()>& action, const std::string& cause) {
  try {
    action();
  } catch (const InputError& error) {
    if (std::string(error.what()).find(cause) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "expected \"" << cause << "\" in: " << error.what();
  }
  return testing::AssertionFailure() << "accepted, but expected \"" << cause << '"';
}

}  // namespace fp8bench::test
