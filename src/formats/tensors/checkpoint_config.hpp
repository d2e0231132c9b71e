// What the config.json beside a checkpoint says of its tensors.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/operand.hpp"

namespace fp8bench {

struct CheckpointConfig {
  // The rows and columns that one scale of an FP8 weight covers. Layers may differ; empty where it does not
  // say.
  std::vector<Scaling> scalings;
  bool scales_inputs_dynamically = false;  // so a stored input scale is not in use
  bool scales_inputs_statically = false;   // so each FP8 weight should have one
  std::vector<std::string> unapplied;      // the settings that no case follows, each with its value
  int64_t hidden_size = 0;                 // 0 where it does not say
  std::string model_type;
};

// Throws InputError, naming the file.
CheckpointConfig read_checkpoint_config(const std::filesystem::path& path);

}  // namespace fp8bench
