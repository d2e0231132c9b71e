// `--device`, for the commands that need a GPU.
#pragma once

#include <fmt/format.h>

#include <string>

#include "base/core/errors.hpp"
#include "config/values.hpp"

namespace fp8bench {

// As find_gpu() takes it.
inline std::string gpu_selector(const std::string& text, std::string_view command) {
  const DeviceChoice choice = parse_device(text, "--device");
  switch (choice.kind) {
    case DeviceChoice::Kind::index: return std::to_string(choice.index);
    case DeviceChoice::Kind::uuid: return choice.uuid;
    default:
      throw InputError(
          fmt::format("--device: {} takes a GPU's index or UUID, or no --device at all", command));
  }
}

}  // namespace fp8bench
