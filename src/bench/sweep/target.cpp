#include "bench/sweep/target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/core/errors.hpp"
#include "base/os/messages.hpp"
#include "base/worker/worker.hpp"
#include "bench/ceilings/ceilings.hpp"
#include "bench/contenders/contenders.hpp"
#include "bench/contenders/cublaslt/library.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "bench/probe/probe.hpp"
#include "ops/operation.hpp"
#include "report/record/json_fields.hpp"

namespace fp8bench {

// What workers answer.
void fields(Either<DeviceLimits> auto& it, auto& field) {
  field("sm", it.sm)("sm_count", it.sm_count)("shared_bytes_per_sm", it.shared_bytes_per_sm);
  field("shared_bytes_per_block", it.shared_bytes_per_block)("l2_bytes", it.l2_bytes);
  field("peak_memory_gbps", it.peak_memory_gbps)("code_sm", it.code_sm);
}

void fields(Either<Target> auto& it, auto& field) {
  field("tool", it.tool)("device", it.device)("limits", it.limits);
}

void fields(Either<GpuSearch> auto& it, auto& field) { field("found", it.found)("why_not", it.why_not); }

void fields(Either<PluginVariant> auto& it, auto& field) { field("name", it.name)("value", it.value); }

void fields(Either<PluginInfo> auto& it, auto& field) {
  field("name", it.name)("variant", it.variant)("functions", it.functions)("digest", it.digest);
  field("search_path", it.search_path)("singletons", it.singletons)("variants", it.variants)("claims",
                                                                                             it.claims);
}

namespace {

template <class Ask>
auto answer_of_worker(const Ask& ask, double limit_s, const std::function<void()>& meanwhile = {}) {
  return from_json_text<decltype(ask())>(
      call_in_worker([&] { return json_text(json_of(ask())); }, limit_s, meanwhile));
}

ProbedCores probed_cores(const Gpu& gpu) {
  try {
    const std::vector<ProbedPath> paths = probe_paths(gpu.info.sm, tensor_core_paths(gpu));
    for (const ProbedPath& path : paths) {
      if (path.ruling() != Ruling::passed)
        tell_user(fmt::format("the probe of sm_{}'s `{}` instruction: {}", gpu.info.sm,
                              name_of(path.known.instruction), path.outcome()));
    }
    return learned_cores(paths);
  } catch (const CudaError& error) {
    tell_user(
        fmt::format("results are held to bounds, as probing the tensor cores failed: {}", error.what()));
    return {};
  }
}

GpuSearch describe_gpu(const std::string& selector, bool with_ceilings) {
  Gpu gpu;
  try {
    gpu = find_gpu(list_gpus(), selector);
  } catch (const CannotRun& error) {
    return {.why_not = error.what()};
  }
  Target target{tool_info(), gpu.info, gpu.limits};
  target.tool.cublaslt = cublaslt_version();
  if (const std::string warning = cublaslt_warning(gpu.info.sm, target.tool.cublaslt); !warning.empty())
    tell_user(warning);
  if (needs_probing(gpu.limits)) target.device.tensor_cores = probed_cores(gpu);
  try {
    if (with_ceilings) target.device.ceilings = measure_ceilings(gpu);
  } catch (const CudaError& error) {
    tell_user(fmt::format("rows get no roofline share, as measuring the ceilings failed: {}", error.what()));
  }
  return {target};
}

PluginInfo inspect_in_worker(const PluginSource& source, std::optional<double> limit_s) {
  const double usual_s = kStartLimitS + (source.is_python() ? kCompileLimitS : 0);
  try {
    return answer_of_worker([&] { return inspect_plugin(source); }, std::max(limit_s.value_or(0), usual_s));
  } catch (const CannotRun& error) {
    throw InputError(
        fmt::format("{}: cannot use this plug-in: while loading it, {}", source.label(), error.what()));
  }
}

// Why two plug-ins cannot share a process; empty where they can.
std::string clash_between(const PluginInfo& one, const PluginInfo& other) {
  if (one.name == other.name)
    return fmt::format(
        "are both called plugin:{}; give each plug-in a name of its own, as in --plugin NAME=FILE", one.name);
  for (const auto& [name, identity] : one.singletons) {
    if (other.singletons.contains(name) && other.singletons.at(name) != identity)
      return fmt::format(
          "each bring their own version of {}, and both would run the same one; rename it in one of them",
          name);
  }
  return "";
}

// On the CPU: the model's row, then those that plug-ins would have on a GPU.
std::vector<std::string> row_kernels(const Case& spec, const ContendersOf& contenders_of, bool on_cpu) {
  std::vector<std::string> kernels;
  if (on_cpu) kernels.emplace_back("model");
  for (const auto& contender : contenders_of(spec)) {
    if (!on_cpu || contender->role == Row::Role::plugin) kernels.push_back(contender->kernel);
  }
  return kernels;
}

class CpuRunner : public Runner {
 public:
  explicit CpuRunner(ContendersOf contenders_of) : contenders_of_(std::move(contenders_of)) {}

  std::vector<Row> run(const Case& spec, const NowRunning& /*now_running*/,
                       const std::vector<std::string>& /*left_out*/) override {
    constexpr int kDefaultSm = 90;
    std::vector<Row> rows;
    for (const std::string& kernel : row_kernels(spec, contenders_of_, true))
      rows.push_back(row_without_result(spec, kernel, Status::skip, "a plug-in needs a GPU"));
    rows.front().verdict = predict(*operation_named(spec.op).pipeline(spec).final_step(),
                                   spec.target_sm.empty() ? kDefaultSm : spec.target_sm.front());
    if (Verdict& verdict = rows.front().verdict; verdict.status == Status::fail && verdict.sampled)
      verdict.reason += " (in a sample)";
    return rows;
  }

 private:
  ContendersOf contenders_of_;
};

std::unique_ptr<Runner> open_runner(const Target& target, const RunOptions& options) {
  if (target.device.is_cpu()) return std::make_unique<CpuRunner>(options.contenders_of);
  // By UUID, since the indexes shift when a card drops out.
  Gpu gpu = find_gpu(list_gpus(), target.device.uuid);
  gpu.info = target.device;
  return make_runner(gpu, options);
}

double default_time_limit_s(const TimingMethod& timing, const Contenders& contenders) {
  constexpr double kCheckingS = 120;
  constexpr double kSustainedS = 3;
  constexpr double kSteadyS = 1;
  constexpr double kSampleS = 0.002;
  constexpr double kMargin = 6;  // our GEMM is timed twice
  const double each_s = std::max({timing.max_time_s, timing.min_samples * kSampleS,
                                  timing.mode == TimingMode::sustained ? kSustainedS : kSteadyS});
  double limit_s = kCheckingS;
  std::set<std::string_view> counted;
  for (const auto& contender : contenders) {
    if (counted.insert(without_plugin_variant(contender->kernel)).second)
      limit_s += kMargin * each_s + contender->compile_limit_s();
  }
  return std::ceil(limit_s);
}

// Several times what one core takes to predict a case whole.
double unsampled_time_s(const Case& spec) {
  constexpr double kProductS = 1e-7;
  constexpr double kElementS = 1e-6;
  if (spec.sample) return 0;
  const auto [m, n, k] = std::tuple<double, double, double>(spec.m, spec.n, spec.k);
  return std::ceil(m * n * k * kProductS + ((m + n) * k + m * n) * kElementS);
}

}  // namespace

Target cpu_target() { return {.tool = tool_info(), .device = {.name = "cpu"}}; }

GpuSearch search_gpu(const std::string& selector, bool with_ceilings,
                     const std::function<void()>& meanwhile) {
  try {
    GpuSearch search =
        answer_of_worker([&] { return describe_gpu(selector, with_ceilings); }, kStartLimitS, meanwhile);
    // PyTorch may have brought its own, which every later worker then gets.
    if (meanwhile && search.found) search.found->tool.cublaslt = cublaslt_version();
    return search;
  } catch (const CannotRun& error) {
    throw CannotRun(fmt::format("no usable GPU: while looking for one, {}", error.what()));
  }
}

Contenders load_plugins(const std::vector<PluginSource>& sources, std::optional<double> case_timeout_s) {
  if (has_python(sources)) import_pytorch();
  Contenders plugins;
  std::vector<PluginInfo> infos;
  for (const PluginSource& source : sources) {
    const PluginInfo& info = infos.emplace_back(inspect_in_worker(source, case_timeout_s));
    for (std::size_t index = 0; index + 1 < infos.size(); ++index) {
      if (const std::string clash = clash_between(infos[index], info); !clash.empty())
        throw InputError(fmt::format("{} and {} {}", sources[index].label(), source.label(), clash));
    }
    std::ranges::copy(plugin_contenders(source, info), std::back_inserter(plugins));
  }
  return plugins;
}

Bench make_bench(const Target& target, const RunOptions& options, std::optional<double> case_timeout_s) {
  const auto kernels_of = [=](const Case& spec) {
    return row_kernels(spec, options.contenders_of, target.device.is_cpu());
  };
  return {.make_runner = [=] { return open_runner(target, options); },
          .kernels_of = kernels_of,
          .time_limit_s =
              [=](const Case& spec) {
                return case_timeout_s ? *case_timeout_s
                                      : default_time_limit_s(options.timing, options.contenders_of(spec)) +
                                            (target.device.is_cpu() ? unsampled_time_s(spec) : 0);
              }};
}

}  // namespace fp8bench
