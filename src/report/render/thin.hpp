// Keeps the charts of a large sweep small.
#pragma once

#include <string_view>
#include <vector>

#include "report/render/document.hpp"

namespace fp8bench {

inline constexpr std::size_t kMostPoints = 1000;  // of a series

// Keeps evenly spaced items of a sweep too large to draw, and says so in the chart's caption.
template <class T>
void thin(std::vector<T>& items, std::size_t most, doc::Chart& chart) {
  if (items.size() <= most) return;
  for (std::size_t index = 1; index < most; ++index)
    items[index] = T(items[index * (items.size() - 1) / (most - 1)]);
  items.resize(most);
  constexpr std::string_view kRemark = " Only an even sample of this large sweep is drawn.";
  if (!chart.caption.ends_with(kRemark)) chart.caption += kRemark;
}

}  // namespace fp8bench
