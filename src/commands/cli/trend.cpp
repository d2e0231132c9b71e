// fp8bench trend: steps and drifts in a history of saved reports.
#include "report/trend/trend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/core/errors.hpp"
#include "base/os/parallel.hpp"
#include "base/text/text.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/output.hpp"
#include "report/record/json.hpp"
#include "report/render/trends.hpp"
#include "report/trend/json.hpp"

namespace fp8bench {
namespace {

struct TrendFlags {
  std::vector<std::string> paths;
  std::vector<std::string> accepted;
  bool as_given = false;
  GateFlags gate;
  Output output;
};

History load_history(const TrendFlags& flags) {
  History history(flags.paths.size());
  in_parallel(std::ssize(history), [&](int64_t at) {
    history[at] = {flags.paths[at], load_report(flags.paths[at])};
    keep_only_times(history[at].report);
  });
  if (flags.as_given) return history;
  for (const NamedReport& each : history) {
    if (each.report.started.empty())
      throw InputError(each.path +
                       ": it has no start time; name the reports from the oldest on, and add --as-given");
  }
  std::stable_sort(history.begin(), history.end(), [](const NamedReport& left, const NamedReport& right) {
    return left.report.started < right.report.started;
  });
  return history;
}

// The newest report that has this file or commit.
std::size_t place_in_history(const std::string& name, const History& history) {
  constexpr std::size_t kShortestHash = 7;
  const bool is_hash = name.size() >= kShortestHash && is_hex(name);
  for (std::size_t at = history.size(); at-- > 0;) {
    const std::string commit = history[at].report.commit();
    if (!commit.empty() && (is_hash ? commit.starts_with(name) : commit == name)) return at;
    if (std::error_code error; std::filesystem::equivalent(name, history[at].path, error)) return at;
  }
  throw InputError(fmt::format("--accept {}: no report of the history has this file name or commit", name));
}

int trend(const TrendFlags& flags) {
  const GateOptions gate = flags.gate.options({});
  flags.output.validate(kTrendKind, {flags.paths.begin(), flags.paths.end()});
  const History history = load_history(flags);
  TrendOptions options{gate.max_slowdown, gate.force};
  for (const std::string& name : flags.accepted)
    options.accepted = std::max(options.accepted, place_in_history(name, history));
  const Trend found = find_trend(history, options);
  return exit_code_of(found.ruling, flags.output.write(present_trend(found, history)));
}

}  // namespace

Command trend_command() {
  const auto flags = std::make_shared<TrendFlags>();
  std::vector<Argument> arguments{
      {"reports", &flags->paths, "JSON reports of runs, which are ordered by their start", "FILE", "", true},
      {"--accept", &flags->accepted, "Forgive the losses up to this report or commit; may repeat",
       "FILE|COMMIT"},
      {"--as-given", &flags->as_given, "Keep the reports in the order given, the oldest first"}};
  flags->gate.add_arguments(arguments);
  flags->output.add_arguments(arguments);
  return {"trend", "Find steps and drifts in a history of reports",
          "Examples:\n"
          "  fp8bench trend history/*.json -o trend.html\n"
          "  fp8bench trend history/*.json --accept 4f2a9c1 --max-slowdown 3%",
          std::move(arguments), [flags] { return trend(*flags); }};
}

}  // namespace fp8bench
