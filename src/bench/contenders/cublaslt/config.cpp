#include "bench/contenders/cublaslt/config.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

namespace fp8bench {
namespace {

constexpr std::pair<std::string_view, int CublasLtConfig::*> kSettingLabels[] = {
    {"algo", &CublasLtConfig::algo},          {"_tile", &CublasLtConfig::tile},
    {"_stages", &CublasLtConfig::stages},     {"_cluster", &CublasLtConfig::cluster},
    {"_swizzle", &CublasLtConfig::swizzle},   {"_option", &CublasLtConfig::option},
    {"_split", &CublasLtConfig::splits},      {"_reduction", &CublasLtConfig::reduction},
    {"_inner", &CublasLtConfig::inner_shape},
};

}  // namespace

std::string config_name(const CublasLtConfig& config) {
  std::string name;
  for (const auto& [label, setting] : kSettingLabels) {
    const bool always = setting == &CublasLtConfig::algo || setting == &CublasLtConfig::tile;
    if (always || config.*setting != CublasLtConfig{}.*setting)
      name += fmt::format("{}{}", label, config.*setting);
  }
  return name;
}

std::optional<CublasLtConfig> parse_config_name(std::string_view name) {
  if (!name.starts_with("algo")) return std::nullopt;
  CublasLtConfig config;
  for (const auto& [label, setting] : kSettingLabels) {
    if (!name.starts_with(label)) continue;
    name.remove_prefix(label.size());
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), config.*setting);
    if (error != std::errc{}) return std::nullopt;
    name.remove_prefix(end - name.data());
  }
  if (!name.empty()) return std::nullopt;
  if (config.splits > 1 && config.reduction == kNoReduction) config.reduction = kFp32Reduction;
  return config;
}

}  // namespace fp8bench
