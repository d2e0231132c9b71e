#include "report/record/setup.hpp"

#include <fmt/format.h>

#include "base/core/names.hpp"

namespace fp8bench {
namespace {

// An empty value is unknown, and differs from nothing.
struct Fact {
  const char* name;
  std::string value;
};
using Facts = std::vector<Fact>;

Facts setup_of(const Report& report) {
  const DeviceInfo& device = report.device;
  Facts facts{{"the device", device.name}};
  if (device.is_cpu()) return facts;
  facts.push_back({"the SM count", device.sm_count > 0 ? std::to_string(device.sm_count) : ""});
  facts.push_back(
      {"the power limit", device.power_limit_w ? fmt::format("{:.0f} W", *device.power_limit_w) : ""});
  facts.push_back({"timing", report.timing ? "on" : "off"});
  if (const auto& timing = report.timing) {
    facts.push_back({"timing.cache", std::string(name_of(timing->cache))});
    facts.push_back({"timing.mode", std::string(name_of(timing->mode))});
    facts.push_back({"timing.dependent_launch", fmt::format("{}", timing->dependent_launch)});
    facts.push_back({"timing.min_samples", std::to_string(timing->min_samples)});
    facts.push_back({"timing.max_time_s", fmt::format("{}", timing->max_time_s)});
  }
  return facts;
}

Facts software_of(const Report& report) {
  Facts facts{{"the driver", report.device.driver},
              {"CUDA", report.tool.cuda},
              {"cuBLASLt", report.tool.cublaslt},
              {"PyTorch", report.tool.pytorch},
              {"Triton", report.tool.triton}};
  if (const auto& timing = report.timing) {
    facts.push_back({"timing.cublaslt_search", fmt::format("{}", timing->cublaslt_search)});
    facts.push_back({"timing.steady", fmt::format("{}", timing->steady)});
  }
  return facts;
}

std::vector<std::string> differences(const Facts& first, std::string_view first_name, const Facts& second,
                                     std::string_view second_name) {
  std::vector<std::string> found;
  for (std::size_t index = 0; index < first.size() && index < second.size(); ++index) {
    const std::string& was = first[index].value;
    const std::string& now = second[index].value;
    if (was.empty() || now.empty() || was == now) continue;
    found.push_back(
        fmt::format("{} is {} in {} and {} in {}", first[index].name, was, first_name, now, second_name));
  }
  return found;
}

}  // namespace

std::vector<std::string> differences_in_setup(const Report& first, std::string_view first_name,
                                              const Report& second, std::string_view second_name) {
  return differences(setup_of(first), first_name, setup_of(second), second_name);
}

std::vector<std::string> differences_in_software(const Report& first, std::string_view first_name,
                                                 const Report& second, std::string_view second_name) {
  return differences(software_of(first), first_name, software_of(second), second_name);
}

std::vector<std::string> changed_contents(const Report& first, const Report& second) {
  std::vector<std::string> names;
  for (const auto& [name, digest] : first.content_digests) {
    const auto other = second.content_digests.find(name);
    if (other != second.content_digests.end() && other->second != digest) names.push_back(name);
  }
  return names;
}

}  // namespace fp8bench
