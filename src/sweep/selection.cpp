#include "sweep/selection.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>
#include <string_view>
#include <unordered_set>

#include "core/errors.hpp"
#include "record/setup.hpp"
#include "text/text.hpp"

namespace fp8bench {
namespace {

// 0 for anything but a whole number.
int number_in(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? number : 0;
}

std::string device_text(const DeviceInfo& device) {
  std::string text = device.name;
  if (!device.uuid.empty()) text += " " + device.uuid;
  if (device.power_limit_w) text += fmt::format(" at {:g} W", *device.power_limit_w);
  return text;
}

std::string shard_text(const Report& report) {
  const Shard shard = report.shard.value_or(Shard{});
  return fmt::format("{}/{}", shard.index, shard.count);
}

std::string build_text(const ToolInfo& tool) {
  return fmt::format("{} ({}){}", tool.version, tool.commit,
                     tool.cublaslt.empty() ? "" : " with cuBLASLt " + tool.cublaslt);
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const Shard shard{number_in(text.substr(0, slash)),
                    slash == std::string::npos ? 0 : number_in(text.substr(slash + 1))};
  if (shard.index < 1 || shard.index > shard.count) {
    throw InputError(fmt::format("--shard: `{}` is not I/N with I from 1 to N, such as 2/8", text));
  }
  return shard;
}

std::vector<const Case*> cases_of_shard(const std::vector<Case>& cases, Shard shard) {
  std::vector<const Case*> chosen;
  for (std::size_t index = shard.index - 1; index < cases.size(); index += shard.count) {
    chosen.push_back(&cases[index]);
  }
  return chosen;
}

std::string resume_refusal(const Report& saved, const Report& fresh) {
  const auto differs = [](std::string_view what, const std::string& then, const std::string& now) {
    return fmt::format("it is from another {}: {}, not {}", what, then, now);
  };
  const auto filters = [](const Report& report) {
    return std::set(report.filters.begin(), report.filters.end());
  };
  if (saved.kind != fresh.kind) return differs("command", saved.kind, fresh.kind);
  if (device_text(saved.device) != device_text(fresh.device)) {
    return differs("device", device_text(saved.device), device_text(fresh.device));
  }
  if (saved.config_digest != fresh.config_digest)
    return "it is from another config, or other sweep flags or plug-ins";
  if (filters(saved) != filters(fresh)) return "it is from another --filter";
  if (shard_text(saved) != shard_text(fresh)) return differs("shard", shard_text(saved), shard_text(fresh));
  if (saved.timing != fresh.timing) return "it is from another timing method";
  if (build_text(saved.tool) != build_text(fresh.tool)) {
    return differs("build", build_text(saved.tool), build_text(fresh.tool));
  }
  const std::vector<std::string> changed = changed_contents(saved, fresh);
  return changed.empty() ? "" : fmt::format("the contents of {} have changed", joined(changed));
}

std::vector<const Case*> unfinished_cases(std::vector<const Case*> cases, const std::vector<Row>& rows) {
  std::unordered_set<std::string_view> finished;
  for (const Row& row : rows) finished.insert(row.id);
  std::erase_if(cases, [&](const Case* spec) { return finished.contains(spec->id); });
  return cases;
}

}  // namespace fp8bench
