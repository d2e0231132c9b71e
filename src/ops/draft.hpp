// A case while its keys are being set, and the rules that hold whatever its operation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/core/case.hpp"
#include "formats/tensors/checkpoint.hpp"

namespace fp8bench {

// Beside the case lies what was asked for where that differs from leaving a key at its default.
struct Draft {
  Case spec;
  std::optional<Granularity> granularity;
  std::optional<Granularity> weight_granularity;
  bool per_channel = false;  // how `granularity` was spelled
  bool has_scale = false;
  std::optional<Against> against;
  bool inherits_tolerance = false;
  std::vector<std::string> kernels;
  const StoredFp8* stored_weights = nullptr;
  // Set by settling a case that differs from another only for plug-ins, to say so.
  std::string only_for_plugins;
};

// Moves what was asked for into the case. A tolerance is `against` this unless it says otherwise.
void take_choices(Draft& draft, Against against);

// Each says why the combination cannot exist, or nothing where it can.
std::string scale_conflict(const Case& spec);
// The recipe must have the granularity `needed`, which the config calls `given`.
std::string recipe_conflict(Recipe recipe, Granularity needed, Granularity given);

}  // namespace fp8bench
