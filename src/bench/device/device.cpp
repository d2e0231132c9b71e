#include "bench/device/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"

namespace fp8bench {
namespace {

// CUDA gives a MIG instance's UUID like any other, without nvidia-smi's prefix.
std::string uuid_digits(const std::string& uuid) {
  return uuid.starts_with("gpu-") || uuid.starts_with("mig-") ? uuid.substr(4) : uuid;
}

bool selects(const std::string& selector, const Gpu& gpu) {
  if (selector == "auto") return gpu.has_fp8();
  // A short number is an index, even where some UUID starts with it.
  if (selector.size() < 8 && selector.find_first_not_of("0123456789") == std::string::npos) {
    return !selector.empty() && std::stoi(selector) == gpu.index;
  }
  return uuid_digits(lower_case(gpu.info.uuid)).starts_with(uuid_digits(selector));
}

std::string describe(const std::vector<Gpu>& gpus) {
  std::string text;
  for (const Gpu& gpu : gpus) {
    text += fmt::format("{}{} ({}, sm_{}, {})", text.empty() ? "" : ", ", gpu.index, gpu.info.name,
                        gpu.info.sm, gpu.info.uuid);
  }
  return text;
}

}  // namespace

std::size_t free_shared_bytes(std::size_t by_cuda, std::string_view meminfo) {
  constexpr std::string_view kKey = "MemAvailable:";
  const std::size_t at = meminfo.find(kKey);
  std::size_t kib = 0;
  if (at != std::string_view::npos) std::istringstream(std::string(meminfo.substr(at + kKey.size()))) >> kib;
  return std::max(by_cuda, kib * 1024);
}

Gpu find_gpu(const GpuList& list, const std::string& selector) {
  if (list.gpus.empty()) throw CannotRun("no usable GPU: " + list.why_none);
  const std::string wanted = lower_case(selector);
  std::vector<Gpu> found = list.gpus;
  std::erase_if(found, [&](const Gpu& gpu) { return !selects(wanted, gpu); });
  if (wanted == "auto") found = {found.empty() ? list.gpus.front() : found.front()};

  if (found.empty()) {
    throw CannotRun(
        fmt::format("no usable GPU: there is no device '{}'; visible: {}", selector, describe(list.gpus)));
  }
  if (found.size() > 1) {
    throw CannotRun(fmt::format("device '{}' could be any of {}", selector, describe(found)));
  }
  if (!found.front().has_fp8()) {
    throw CannotRun(fmt::format("no usable GPU: device {} has no FP8 tensor cores, which need sm_89 or later",
                                describe(found)));
  }
  return found.front();
}

}  // namespace fp8bench
