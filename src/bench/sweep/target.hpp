// The device that a sweep runs on, and the plug-ins that join it. Only workers touch either.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/contenders/plugin.hpp"
#include "bench/runner/runner.hpp"
#include "bench/sweep/supervisor.hpp"

namespace fp8bench {

struct Target {
  ToolInfo tool;
  DeviceInfo device;
  DeviceLimits limits;
};

struct GpuSearch {
  std::optional<Target> found;
  std::string why_not;
};

Target cpu_target();

// `selector` is as for find_gpu. Throws CannotRun if the search itself crashes or hangs. This process calls
// `meanwhile`, if it is given, while a worker searches.
GpuSearch search_gpu(const std::string& selector, bool with_ceilings,
                     const std::function<void()>& meanwhile = {});

// Throws InputError for a file that is no plug-in, and for two of one name. Loading may compile, so a long
// `case_timeout_s` extends its time limit.
Contenders load_plugins(const std::vector<PluginSource>& sources, std::optional<double> case_timeout_s = {});

// Without `case_timeout_s`, a case has two minutes, plus a multiple of what its timing is meant to take, plus
// what its contenders may need to compile. A plug-in's variants count as one.
Bench make_bench(const Target& target, const RunOptions& options, std::optional<double> case_timeout_s);

}  // namespace fp8bench
