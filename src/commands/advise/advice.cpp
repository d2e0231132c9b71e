#include "commands/advise/advice.hpp"

#include <algorithm>
#include <functional>

namespace fp8bench::advise {

Mode mode_of(const Case& spec) {
  if (spec.scale_source != ScaleSource::dynamic) return Mode::calibrated;
  if (spec.granularity == Granularity::tensor) return Mode::tensor;
  if (spec.granularity == Granularity::mx) return Mode::mx;
  return spec.granularity == Granularity::row ? Mode::row : Mode::block;
}

std::optional<double> Line::pass_ms(const Timer& timer, bool with_routed) const {
  double sum_us = 0;
  for (const LayerTime& layer : layers) {
    if (layer.routed && !with_routed) continue;
    const std::optional<double> time_us = timer(layer);
    if (!time_us) return std::nullopt;
    sum_us += *time_us * static_cast<double>(layer.count);
  }
  return sum_us > 0 ? std::optional(sum_us / 1000) : std::nullopt;
}

bool Advice::has_routed_experts() const {
  return std::any_of(lines.begin(), lines.end(), [](const Line& line) {
    return std::any_of(line.layers.begin(), line.layers.end(), std::mem_fn(&LayerTime::routed));
  });
}

std::vector<int64_t> Advice::token_counts() const {
  std::vector<int64_t> counts;
  for (const Line& line : lines) {
    if (counts.empty() || counts.back() != line.tokens) counts.push_back(line.tokens);
  }
  return counts;
}

const Line* Advice::find(int64_t tokens, Mode mode) const {
  for (const Line& line : lines) {
    if (line.tokens == tokens && line.mode == mode) return &line;
  }
  return nullptr;
}

}  // namespace fp8bench::advise
