// fp8bench compare: the regression gate, on saved reports.
#include <memory>
#include <utility>

#include "base/core/errors.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/output.hpp"
#include "report/gate/race.hpp"
#include "report/record/json.hpp"
#include "report/record/speedups.hpp"
#include "report/render/present.hpp"

namespace fp8bench {
namespace {

struct CompareFlags {
  std::vector<std::string> paths;
  std::optional<std::string> versus;
  Strictness strictness;
  GateFlags gate;
  Output output;
};

int compare(const CompareFlags& flags) {
  if (flags.paths.size() < 2 && !flags.versus)
    throw InputError("compare needs a baseline report, then the current one; or one report and --versus");
  GateOptions options = flags.gate.options(flags.strictness);
  flags.output.validate("compare", {flags.paths.begin(), flags.paths.end()});
  std::vector<Report> baselines;
  for (std::size_t index = 0; index + 1 < flags.paths.size(); ++index)
    baselines.push_back(load_report(flags.paths[index]));
  Report current = load_report(flags.paths.back());
  if (flags.versus) current.versus = versus_named(*flags.versus, kernels_in(current));
  if (baselines.empty()) {
    require_race(current.versus, kernels_in(current));
    options.versus = current.versus;
  }
  take_matching_baselines(baselines, current.device);
  const Comparison comparison = *apply_gate(baselines, current, options);
  return exit_code_of(comparison.ruling, flags.output.write(present_changes(comparison, current)));
}

}  // namespace

Command compare_command() {
  const auto flags = std::make_shared<CompareFlags>();
  std::vector<Argument> arguments{
      {"reports", &flags->paths, "One or more baseline reports of one build, then the current report", "FILE",
       "", true},
      {"--strict", &flags->strictness.strict,
       "Exit 3 if a case is undecided or one of our kernels was skipped"},
      flags->strictness.allow_declined_argument(),
      {"--versus", &flags->versus,
       "The contender that speedups are against; with one report, its plug-ins are judged against that",
       "KERNEL"}};
  flags->gate.add_arguments(arguments);
  flags->output.add_arguments(arguments);
  return {
      "compare", "Find regressions between saved reports",
      "Examples:\n"
      "  fp8bench compare main.json branch.json\n"
      "  fp8bench compare race.json --versus plugin:old\n"
      "  fp8bench compare main-1.json main-2.json main-3.json branch.json --max-slowdown 3% -o comment.md",
      std::move(arguments), [flags] { return compare(*flags); }};
}

}  // namespace fp8bench
