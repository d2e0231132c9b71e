// A trend as JSON. docs/trend.md lists the keys.
#pragma once

#include <string>

#include "report/trend/trend.hpp"

namespace fp8bench {

inline constexpr const char* kTrendKind = "trend";

std::string trend_to_json(const Trend& trend, const History& history);

}  // namespace fp8bench
