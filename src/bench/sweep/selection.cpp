#include "bench/sweep/selection.hpp"

#include <fmt/format.h>

#include <climits>
#include <set>
#include <string_view>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/setup.hpp"

namespace fp8bench {
namespace {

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
  return fmt::format("{} ({}){}{}{}", tool.version, tool.commit,
                     tool.cublaslt.empty() ? "" : " with cuBLASLt " + tool.cublaslt,
                     tool.pytorch.empty() ? "" : ", PyTorch " + tool.pytorch,
                     tool.triton.empty() ? "" : ", Triton " + tool.triton);
}

}  // namespace

Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::size_t index = whole_number(text.substr(0, slash)).value_or(0);
  const std::size_t count = whole_number(text.substr(slash + 1)).value_or(0);
  if (slash == std::string::npos || index < 1 || index > count || count > INT_MAX) {
    throw InputError(fmt::format("--shard: `{}` is not I/N with I from 1 to N, such as 2/8", text));
  }
  return {static_cast<int>(index), static_cast<int>(count)};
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
  if (saved.user_commit() != fresh.user_commit()) return "it has another --label commit";
  const std::vector<std::string> changed = changed_contents(saved, fresh);
  return changed.empty() ? "" : fmt::format("the contents of {} have changed", joined(changed));
}

std::vector<const Case*> unfinished_cases(std::vector<const Case*> cases, const std::vector<Row>& rows) {
  const auto finished = case_ids(rows);
  std::erase_if(cases, [&](const Case* spec) { return finished.contains(spec->id); });
  return cases;
}

}  // namespace fp8bench
