// Which contenders a case's `kernels` stand for. Nothing here needs a GPU.
#pragma once

#include <string>
#include <vector>

#include "bench/runner/runner.hpp"

namespace fp8bench {

// At least one contender for each case: those of its `kernels` in their order, then the plug-ins that take
// any of its steps.
ContendersOf choose_contenders(const LaunchOptions& options, const Contenders& plugins = {});

// Whether an entry of `kernels` is the plug-in's name, or else its variant's name or a glob for that.
bool names_plugin(const std::string& kernel, const Contender& plugin);

struct NamedContender {
  const char* kernel;
  Row::Role role;
  const char* description;
};

// What `kernels` takes besides "fp8bench:VARIANT".
const std::vector<NamedContender>& named_contenders();

// Throws InputError, with the nearest valid choice, if one of `kernels` is no contender and matches no
// variant in the catalog.
void require_known_kernels(const std::vector<std::string>& kernels);

}  // namespace fp8bench
