// fp8bench advise: compares the FP8 modes for one model.
#include <fmt/format.h>

#include <memory>

#include "base/os/clock.hpp"
#include "base/os/messages.hpp"
#include "base/os/status_line.hpp"
#include "base/worker/signals.hpp"
#include "bench/contenders/contenders.hpp"
#include "bench/sweep/selection.hpp"
#include "bench/sweep/sweep.hpp"
#include "commands/advise/errors.hpp"
#include "commands/advise/json.hpp"
#include "commands/advise/plan.hpp"
#include "commands/advise/present.hpp"
#include "commands/advise/times.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/output.hpp"
#include "commands/cli/sweep_flags.hpp"

namespace fp8bench {
namespace {

struct AdviseFlags {
  PlanRequest request;
  std::vector<std::string> modes;
  Output output;
};

void judge_errors(advise::AdvicePlan& plan) {
  StatusLine line;
  add_errors(plan.advice, plan.judged, [&](std::size_t index) {
    line.show(fmt::format("errors {}/{}: {}", index + 1, plan.judged.size(), plan.judged[index].id));
  });
}

Report time_pass(const Plan& pass, const Target& target) {
  const RunOptions options{
      .timing = pass.timing,
      .contenders_of = choose_contenders({target.limits, pass.timing.dependent_launch}, {})};
  Report report{.timing = pass.timing};
  run_sweep({.cases = cases_of_shard(pass.cases, {}), .bench = make_bench(target, options, std::nullopt)},
            report);
  return report;
}

int give_advice(const AdviseFlags& flags) {
  const double began_s = steady_seconds();
  std::optional<GpuSearch> search;
  advise::AdvicePlan plan = advise::plan_advice(flags.request.flags, flags.modes, [&] {
    search = search_gpu("auto", /*with_ceilings=*/false);
    return search->found.has_value();
  });
  flags.output.validate(advise::kAdviceKind, plan.inputs);
  advise::Advice& advice = plan.advice;
  for (const std::string& note : advice.notes) tell_user(note);
  const Target target = plan.pass ? choose_target(*plan.pass, search, /*with_ceilings=*/false) : cpu_target();
  advice.started = utc_now();
  advice.tool = target.tool;
  advice.device = target.device;
  judge_errors(plan);

  const SignalCatcher catcher;
  if (plan.pass && !plan.pass->on_cpu) add_times(advice, plan.pass->cases, time_pass(*plan.pass, target));
  advice.duration_s = steady_seconds() - began_s;
  const bool written = flags.output.write(present_advice(advice));
  return exit_code_of(advice.ruling, written, caught_signal());
}

}  // namespace

Command advise_command() {
  const auto flags = std::make_shared<AdviseFlags>();
  Command command{.name = "advise",
                  .summary = "Compare the FP8 modes for a model, by time and by error",
                  .examples =
                      "Examples:\n"
                      "  fp8bench advise --model llama-3-8b\n"
                      "  fp8bench advise --model deepseek-v3 --tp 8 --ep 8 --m 64,8192 -o advice.html\n"
                      "  fp8bench advise --weights DIR --activations activations.safetensors",
                  .run = [flags] { return give_advice(*flags); }};
  const auto add_key = [&](std::string_view key, const std::string& help = "") {
    Argument& argument = command.arguments.emplace_back(key_argument(key, flags->request));
    argument.group.clear();
    if (!help.empty()) argument.help = help;
  };
  add_key("model", "A Hugging Face config.json, its folder, or a shipped model (default: that of --weights)");
  add_key("tp");
  add_key("ep", "GPUs that the experts are dealt out to, which are also those of --tp (default 1)");
  add_key("routing");
  add_key("weights", "The checkpoint whose errors are wanted");
  add_key("tensors", "Globs on the weights to use (default: those that engines quantize)");
  add_key("weight_order");
  add_key("activations", "Their inputs, as examples/capture_activations.py saves them");
  add_key("sample", "Take a large layer's errors from a sample (default true)");
  add_key("m", "Tokens of a forward pass (default 1,32,4096)");
  command.arguments.push_back({"--mode,--granularity", &flags->modes,
                               "Some of static, tensor, row, block and mx (default: all)", "NAME"});
  add_key("device", "A GPU's index or UUID, cpu (errors only), or auto (the default)");
  for (const char* key : {"steady", "cublaslt_search", "max_time_s"}) add_key(key);
  flags->output.add_arguments(command.arguments);
  return command;
}

}  // namespace fp8bench
