// A case while its keys are being set, and the rules that say which combinations exist.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "tensors/checkpoint.hpp"

namespace fp8bench::config {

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
};

// Completes `draft.spec`, so that cases which do the same work are equal. Returns why the combination cannot
// exist, or nothing where it can.
std::string settle(Draft& draft);

}  // namespace fp8bench::config
