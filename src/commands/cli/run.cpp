// fp8bench run: checks and times every case of a sweep.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/os/files.hpp"
#include "base/os/messages.hpp"
#include "base/os/process.hpp"
#include "base/text/encoding.hpp"
#include "base/text/escape.hpp"
#include "base/worker/signals.hpp"
#include "bench/contenders/contenders.hpp"
#include "bench/contenders/plugin.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "bench/sweep/contents.hpp"
#include "bench/sweep/pins.hpp"
#include "bench/sweep/selection.hpp"
#include "bench/sweep/sweep.hpp"
#include "bench/sweep/target.hpp"
#include "commands/cli/caller.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/output.hpp"
#include "commands/cli/run_plugins.hpp"
#include "commands/cli/sweep_flags.hpp"
#include "config/claims.hpp"
#include "config/values.hpp"
#include "report/gate/race.hpp"
#include "report/record/json.hpp"
#include "report/record/speedups.hpp"
#include "report/render/present.hpp"

namespace fp8bench {
namespace {

namespace fs = std::filesystem;

struct RunFlags {
  PlanRequest request;
  Output output;
  GateFlags gate;
  std::vector<std::string> baselines;
  std::vector<std::string> plugins;
  std::vector<std::string> labels;
  std::optional<std::string> shard;
  Duration case_timeout;
  std::optional<std::string> dump_failures;
  std::optional<std::string> python;
  std::optional<std::string> match;
  std::optional<std::string> versus;
  bool resume = false;
  Strictness strictness;
  bool no_timing = false;
  bool once = false;
  Caller* caller = nullptr;

  [[nodiscard]] RunDepth depth() const {
    return once ? RunDepth::once : no_timing ? RunDepth::checked : RunDepth::timed;
  }

  [[nodiscard]] bool asks_for_race() const { return versus && gate.has_limit() && baselines.empty(); }

  [[nodiscard]] std::string command() const {
    if (caller != nullptr) return caller->command;
    std::string text = "fp8bench";
    for (const std::string& word : program_words()) text += " " + escape_shell(word);
    return text;
  }

  [[nodiscard]] std::vector<PluginSource> plugin_sources() const {
    std::vector<PluginSource> sources(plugins.size());
    std::ranges::transform(plugins, sources.begin(), parse_plugin);
    if (caller == nullptr) return sources;
    for (const std::string& name : caller->contenders) sources.push_back({.name = name});
    return sources;
  }
};

std::optional<Match> required_match(const RunFlags& flags, bool has_plugins) {
  if (!flags.match) return std::nullopt;
  if (!has_plugins) throw InputError("--match holds plug-ins to a match: add --plugin FILE");
  return parse_choice<Match>(*flags.match, "--match");
}

std::map<std::string, std::string> parse_labels(const std::vector<std::string>& words) {
  std::map<std::string, std::string> labels;
  for (const std::string& word : words) {
    utf8_text(word, "--label");
    const std::size_t split = word.find('=');
    // An empty value is mostly a variable that the job forgot to set.
    if (split == std::string::npos || split == 0 || split + 1 == word.size())
      throw InputError(fmt::format("--label {}: it needs a key and a value, as in commit=4f2a9c1", word));
    if (!labels.emplace(word.substr(0, split), word.substr(split + 1)).second)
      throw InputError(fmt::format("--label {}: that key is given twice", word));
  }
  return labels;
}

void require_tolerances(const Plan& plan) {
  for (const Case& spec : plan.cases) {
    if (spec.tolerance && spec.tolerance->has_limit()) continue;
    throw InputError(fmt::format("with --match none nothing would judge {}: add --tolerance", spec.id));
  }
}

// Each of these needs a process of its own, or files whose contents can be compared.
void refuse_what_a_caller_lacks(const RunFlags& flags) {
  if (flags.python) throw InputError("--python is for the command: here, plug-ins run in this interpreter");
  if (flags.case_timeout.seconds)
    throw InputError("--case-timeout is for the command: here, nothing can stop a kernel that hangs");
  if (flags.resume && !flags.caller->contenders.empty())
    throw InputError("--resume cannot tell whether a function has changed; give its file as a plugin");
}

void check_outputs(const RunFlags& flags, const Plan& plan, const std::vector<PluginSource>& sources) {
  std::vector<fs::path> inputs = plan.inputs;
  inputs.insert(inputs.end(), flags.baselines.begin(), flags.baselines.end());
  for (const PluginSource& source : sources) inputs.push_back(source.path);
  flags.output.validate("run", inputs);
  if (flags.resume && !flags.output.json_path()) {
    throw InputError("--resume needs the report to carry on from: add -o FILE.json");
  }
  if (!flags.dump_failures) return;
  std::error_code error;
  fs::create_directories(*flags.dump_failures, error);
  if (error) throw InputError(fmt::format("--dump-failures {}: {}", *flags.dump_failures, error.message()));
  require_writable(fs::path(*flags.dump_failures) / "dump.safetensors", {});
}

Report begin_report(const RunFlags& flags, const Plan& plan, const Target& target, const Contenders& plugins,
                    std::optional<Shard> shard) {
  Report report{.complete = false,
                .name = plan.name,
                .started = utc_now(),
                .command = flags.command(),
                .config_digest = plan.digest,
                .filters = flags.request.filters,
                .shard = shard,
                .tool = target.tool,
                .device = target.device,
                .fell_back = plan.on_cpu && plan.device.kind != DeviceChoice::Kind::cpu};
  std::ranges::copy_if(plan.notes, std::back_inserter(report.notes),
                       [](const std::string& note) { return !note.starts_with(kShippedNote); });
  // Plug-ins add rows to every case, so runs with different ones can be neither resumed nor merged.
  for (const std::string& name : names_of_plugins(plugins)) report.config_digest += "+" + name;
  if (const auto match = required_match(flags, !plugins.empty()))
    report.config_digest += fmt::format("+match={}", name_of(*match));
  if (flags.output.json_path()) report.content_digests = content_digests(plan.cases, plugins);
  if (!plan.on_cpu && flags.depth() == RunDepth::timed) report.timing = plan.timing;
  return report;
}

// A job that its scheduler may start again passes --resume from the first start on, so no report is no error.
Report resumed(Report fresh, const fs::path& path) {
  if (std::error_code error; !fs::exists(path, error)) {
    tell_user(fmt::format("{} does not exist yet, so the sweep starts from its first case", path.string()));
    return fresh;
  }
  Report saved = load_report(path);
  if (const std::string refusal = resume_refusal(saved, fresh); !refusal.empty()) {
    throw InputError(
        fmt::format("{}: cannot resume: {}. Leave out --resume to replace it.", path.string(), refusal));
  }
  for (const auto& [key, value] : fresh.labels) saved.labels[key] = value;
  saved.command = fresh.command;
  saved.versus = fresh.versus;
  return saved;
}

int conclude(const RunFlags& flags, const Sweep& sweep, const Report& report) {
  const std::optional<Comparison> comparison = apply_gate(sweep.baselines, report, sweep.gate);
  const Presentation result = comparison ? present(report, *comparison) : present(report);
  if (flags.caller != nullptr) flags.caller->report = result.json();
  const bool written =
      flags.caller != nullptr ? flags.output.write_files(result) : flags.output.write(result);
  const RunRuling own = rule_on_run(report, sweep.gate.strict, sweep.gate.allow_declined);
  const int signal = report.complete ? 0 : caught_signal();
  const int code =
      exit_code_of(comparison ? std::max(own.ruling, comparison->ruling) : own.ruling, written, signal);
  if (flags.caller != nullptr) return code;
  if (signal != 0) {
    const char* advice = written && sweep.save_path ? "; the same command with --resume carries on" : "";
    tell_user(fmt::format("ended by signal {}{}", signal, advice));
  } else if (own.ruling != Ruling::passed) {
    tell_user(own.reason);
  } else if (report.disturbed()) {
    tell_user(fmt::format("{}; the marked times cannot serve as a baseline", kDisturbedRun));
  }
  return code;
}

// A job whose list of baselines came out empty must not pass for a gate.
GateOptions gate_options(const RunFlags& flags) {
  GateOptions options = flags.gate.options(flags.strictness);
  if (flags.baselines.empty() && (options.force || (flags.gate.has_limit() && !flags.versus)))
    throw InputError(
        "--max-slowdown and --force need a report to compare with: add --baseline REPORT. Within one run, "
        "--max-slowdown holds plug-ins against the contender that --versus names");
  return options;
}

// Empty without --versus.
std::string chosen_versus(const RunFlags& flags, const Plan& plan, const ContendersOf& contenders_of) {
  if (!flags.versus) return "";
  const std::vector<std::string> kernels = kernels_joining(plan, contenders_of);
  std::string versus = versus_named(*flags.versus, kernels);
  if (flags.asks_for_race()) require_race(versus, kernels);
  return versus;
}

int run(const RunFlags& flags) {
  const auto shard = flags.shard ? std::optional(parse_shard(*flags.shard)) : std::nullopt;
  const auto labels = parse_labels(flags.labels);
  Sweep sweep{.save_path = flags.output.json_path(), .gate = gate_options(flags)};
  RunOptions options{.depth = flags.depth(), .dump_directory = flags.dump_failures.value_or("")};
  const std::vector<PluginSource> sources = flags.plugin_sources();
  options.match = required_match(flags, !sources.empty());
  const bool timed = options.depth == RunDepth::timed;
  if (flags.caller != nullptr) refuse_what_a_caller_lacks(flags);
  // Before any input is read, since a pipe can be read only once.
  move_into_python_if_needed(sources, flags.python);

  std::optional<GpuSearch> search;
  PlanRequest request = flags.request;
  request.has_plugins = !sources.empty();
  if (flags.caller != nullptr) request.config_text = flags.caller->config_text;
  // Importing PyTorch takes seconds, in which the GPU can be found and measured.
  const std::function<void()> meanwhile = has_python(sources) ? import_pytorch : nullptr;
  Plan plan = load_plan(request, [&] {
    search = search_gpu("auto", timed, meanwhile);
    return search->found.has_value();
  });
  for (const std::string& path : flags.baselines) sweep.baselines.push_back(load_report(path));
  if (meanwhile && !search && !plan.on_cpu) search = search_gpu(selector_of(plan.device), timed, meanwhile);
  const Contenders plugins = load_plugins_for(plan, sources, flags.case_timeout.seconds);
  check_kernel_names(plan, plugins);
  if (options.match == Match::none) require_tolerances(plan);
  check_outputs(flags, plan, sources);
  for (const std::string& note : plan.notes) tell_user(note);

  Target target = choose_target(plan, search, timed);
  take_matching_baselines(sweep.baselines, target.device);
  if (std::string note = adopt_timing(plan, sweep.baselines); timed && !plan.on_cpu && !note.empty())
    tell_user(plan.notes.emplace_back(std::move(note)));
  options.timing = plan.timing;
  options.contenders_of = choose_contenders({target.limits, plan.timing.dependent_launch}, plugins);
  require_plugins_join(plan, plugins, options.contenders_of);
  if (has_python(sources)) add_python_versions(target.tool);
  Report report = begin_report(flags, plan, target, plugins, shard);
  report.labels = labels;
  report.versus = chosen_versus(flags, plan, options.contenders_of);
  if (flags.asks_for_race()) sweep.gate.versus = report.versus;
  if (flags.resume && sweep.save_path) report = resumed(std::move(report), *sweep.save_path);
  target.device.ceilings = report.device.ceilings;  // all rows of a report share one roofline
  if (!sweep.baselines.empty() && !sweep.gate.force) {
    for (const std::string& difference : setup_differences(sweep.baselines, report)) {
      tell_user("the baseline is not comparable: " + difference);
    }
  }
  sweep.cases = cases_of_shard(plan.cases, shard.value_or(Shard{}));
  options.pins = pins_in(sweep.baselines, report);
  sweep.bench = make_bench(target, options, flags.case_timeout.seconds);

  if (flags.caller != nullptr) {
    sweep.show_progress = flags.caller->show_progress;
    flags.caller->loss = run_sweep(sweep, report);
    return conclude(flags, sweep, report);
  }
  const SignalCatcher catcher;
  run_sweep(sweep, report);
  return conclude(flags, sweep, report);
}

}  // namespace

Command run_command() { return run_command_for(nullptr); }

Command run_command_for(Caller* caller) {
  const auto flags = std::make_shared<RunFlags>();
  flags->caller = caller;
  Command command{
      .name = "run",
      .summary = "Check and time every case of a sweep",
      .examples =
          "Examples:\n"
          "  fp8bench run smoke\n"
          "  fp8bench run --m 1,16 --n 4096 --k 7168 --granularity block\n"
          "  fp8bench run decode --plugin mine.py --strict --allow-declined\n"
          "  fp8bench run decode --plugin old=v1.py --plugin new=v2.py --versus old --max-slowdown 3%\n"
          "  fp8bench run gate --baseline main.json --strict -o current.json -o summary.md\n"
          "  fp8bench run sweep.json --shard 2/8 --resume -o shard-2.json",
      .arguments =
          {
              {"--baseline", &flags->baselines, "Fail on a regression against this report; may repeat",
               "REPORT"},
              {"--strict", &flags->strictness.strict,
               "Exit 3 for a skipped kernel (but cuBLASLt), a disturbed GPU, an undecided comparison, or a "
               "fall back to the CPU"},
              flags->strictness.allow_declined_argument(),
              {"--plugin", &flags->plugins, "Add the kernels of this .py file or C library; may repeat",
               "[NAME=]FILE"},
              {"--python", &flags->python,
               "The interpreter for .py plug-ins (default: the one that pip installed this for, or python3)",
               "PROGRAM"},
              {"--match", &flags->match,
               "The loosest match that passes for plug-ins: exact, rounding, bounded (the default), or none, "
               "with which --tolerance alone decides",
               "MATCH"},
              versus_argument(flags->versus),
              {"--label", &flags->labels, "Keep this in the report, such as commit=4f2a9c1; may repeat",
               "KEY=VALUE"},
              {"--resume", &flags->resume, "Carry on from the .json report given to -o"},
              {"--shard", &flags->shard, "Run part I (from 1) of N; `report` merges the parts", "I/N"},
              {"--case-timeout", &flags->case_timeout,
               "Give up on a case after this long (default: about 2m, and 5m more for each .py plug-in)",
               "TIME"},
              {"--no-timing", &flags->no_timing, "Check the results and time nothing"},
              {"--once", &flags->once, "Launch each kernel once and time nothing, for a profiler"},
              {"--dump-failures", &flags->dump_failures, "Save wrong results here, for `check`", "DIR"},
          },
      .run = [flags] { return run(*flags); }};
  flags->gate.add_arguments(command.arguments);
  flags->output.add_arguments(command.arguments);
  add_sweep_arguments(command, flags->request);
  return command;
}

}  // namespace fp8bench
