#include "report/render/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/escape.hpp"

namespace fp8bench {

void Metrics::set(const Gauge& gauge, const Labels& labels, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return;
  std::string written;
  for (const auto& [name, text] : labels)
    written += fmt::format("{}{}=\"{}\"", written.empty() ? '{' : ',', name, escape_label(text));
  if (!written.empty()) written += '}';
  Family& family = families_.try_emplace(gauge.name, Family{gauge.help}).first->second;
  double& held = family.values.try_emplace(written, *value).first->second;
  held = std::max(held, *value);
}

std::string Metrics::text() const {
  std::string text;
  for (const auto& [name, family] : families_) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, family.help);
    for (const auto& [labels, value] : family.values)
      text += fmt::format("{}{} {:.12g}\n", name, labels, value);
  }
  return text;
}

}  // namespace fp8bench
