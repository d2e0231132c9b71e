#include "sweep/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "check/predict.hpp"
#include "core/errors.hpp"
#include "gpu/device.hpp"
#include "gpu/lineup.hpp"
#include "gpu/plugin.hpp"
#include "os/messages.hpp"
#include "record/json.hpp"
#include "worker/worker.hpp"

namespace fp8bench {
namespace {

// In a worker. The answer is 'n' and why there is no GPU, or 'y', the bytes of its limits and an empty
// report.
std::string describe_gpu(const std::string& selector, bool with_ceilings) {
  Gpu gpu;
  try {
    gpu = find_gpu(list_gpus(), selector);
  } catch (const CannotRun& error) {
    return std::string("n") + error.what();
  }
  Report header{.tool = tool_info_with_cublaslt(), .device = gpu.info};
  try {
    if (with_ceilings) header.device.ceilings = measure_ceilings(gpu);
  } catch (const CudaError& error) {
    tell_user(fmt::format("rows get no roofline share, as measuring the ceilings failed: {}", error.what()));
  }
  return "y" + std::string(reinterpret_cast<const char*>(&gpu.limits), sizeof gpu.limits) +
         report_to_json(header);
}

Contender load_plugin(const std::string& path) {
  const auto inspect = [&] {
    const PluginInfo info = inspect_plugin(path);
    return fmt::format("{:d}{:d}{}", info.has_gemm, info.has_quantize, info.name);
  };
  try {
    const std::string answer = call_in_worker(inspect, kStartLimitS);
    return plugin_contender(path, {answer.substr(2), answer[0] == '1', answer[1] == '1'});
  } catch (const CannotRun& error) {
    throw InputError(fmt::format("{}: cannot use this plug-in: while loading it, {}", path, error.what()));
  }
}

// The model's row, then those that plug-ins would have on a GPU.
std::vector<std::string> cpu_kernels(const Case& spec, const std::vector<Contender>& plugins) {
  if (plugins.empty()) return {"model"};
  std::vector<std::string> kernels = row_kernels(spec, {}, plugins);
  std::erase_if(kernels, [](const std::string& kernel) { return !kernel.starts_with("plugin:"); });
  kernels.insert(kernels.begin(), "model");
  return kernels;
}

class CpuRunner : public Runner {
 public:
  explicit CpuRunner(std::vector<Contender> plugins) : plugins_(std::move(plugins)) {}

  std::vector<Row> run(const Case& spec, const NowRunning& /*now_running*/,
                       const std::vector<std::string>& /*left_out*/) override {
    std::vector<Row> rows;
    for (const std::string& kernel : cpu_kernels(spec, plugins_)) {
      rows.push_back(rows.empty() ? predict_row(spec)
                                  : row_without_result(spec, kernel, Status::skip, "a plug-in needs a GPU"));
    }
    return rows;
  }

 private:
  std::vector<Contender> plugins_;
};

std::unique_ptr<Runner> open_runner(const Target& target, const RunOptions& options) {
  if (target.device.is_cpu()) return std::make_unique<CpuRunner>(options.plugins);
  // By UUID, since the indexes shift when a card drops out.
  Gpu gpu = find_gpu(list_gpus(), target.device.uuid);
  gpu.info = target.device;
  return make_runner(gpu, options);
}

double default_time_limit_s(const TimingMethod& timing, std::size_t contenders) {
  constexpr double kCheckingS = 120;
  constexpr double kSustainedS = 3;
  constexpr double kSteadyS = 1;
  constexpr double kSampleS = 0.002;
  constexpr double kMargin = 6;  // our GEMM is timed twice
  const double each_s = std::max({timing.max_time_s, timing.min_samples * kSampleS,
                                  timing.mode == TimingMode::sustained ? kSustainedS : kSteadyS});
  return std::ceil(kCheckingS + kMargin * each_s * static_cast<double>(contenders));
}

}  // namespace

Target cpu_target() { return {.tool = tool_info(), .device = {.name = "cpu"}}; }

GpuSearch search_gpu(const std::string& selector, bool with_ceilings) {
  std::string answer;
  try {
    answer = call_in_worker([&] { return describe_gpu(selector, with_ceilings); }, kStartLimitS);
  } catch (const CannotRun& error) {
    throw CannotRun(fmt::format("no usable GPU: while looking for one, {}", error.what()));
  }
  if (answer[0] == 'n') return {.why_not = answer.substr(1)};
  const Report header = report_from_json(answer.substr(1 + sizeof(DeviceLimits)), "the GPU's description");
  Target target{header.tool, header.device};
  std::memcpy(static_cast<void*>(&target.limits), &answer[1], sizeof target.limits);
  return {target};
}

std::vector<Contender> load_plugins(const std::vector<std::string>& paths) {
  std::vector<Contender> plugins;
  for (const std::string& path : paths) {
    Contender plugin = load_plugin(path);
    for (std::size_t index = 0; index < plugins.size(); ++index) {
      if (plugins[index].kernel != plugin.kernel) continue;
      throw InputError(fmt::format("{} and {} are both called {}; give each plug-in a name of its own",
                                   paths[index], path, plugin.kernel));
    }
    plugins.push_back(std::move(plugin));
  }
  return plugins;
}

Bench make_bench(const Target& target, const RunOptions& options, std::optional<double> case_timeout_s) {
  const auto kernels_of = [=](const Case& spec) {
    return target.device.is_cpu() ? cpu_kernels(spec, options.plugins)
                                  : row_kernels(spec, target.limits, options.plugins);
  };
  return {.make_runner = [=] { return open_runner(target, options); },
          .kernels_of = kernels_of,
          .time_limit_s =
              [=](const Case& spec) {
                return case_timeout_s ? *case_timeout_s
                                      : default_time_limit_s(options.timing, kernels_of(spec).size());
              }};
}

}  // namespace fp8bench
