// A trend, ready for any format.
#pragma once

#include "report/render/render.hpp"
#include "report/trend/trend.hpp"

namespace fp8bench {

// It refers to its arguments, which must outlive it.
Presentation present_trend(const Trend& trend, const History& history);

}  // namespace fp8bench
