// fp8bench report: renders saved reports, merging them first.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/core/errors.hpp"
#include "base/os/messages.hpp"
#include "base/text/text.hpp"
#include "commands/advise/json.hpp"
#include "commands/advise/present.hpp"
#include "commands/cli/bringup.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/output.hpp"
#include "commands/cli/replacing.hpp"
#include "report/gate/json.hpp"
#include "report/record/merge.hpp"
#include "report/record/speedups.hpp"
#include "report/render/present.hpp"

namespace fp8bench {
namespace {

struct ReportFlags {
  std::vector<std::string> paths;
  std::optional<std::string> versus;
  Strictness strictness;
  Output output = Output::with_metrics();
};

Rendered report_runs(std::vector<SavedReport> files, const ReportFlags& flags) {
  const Output& output = flags.output;
  std::vector<NamedReport> parts;
  parts.reserve(files.size());
  std::optional<Comparison> comparison;
  for (SavedReport& file : files) {
    if (!comparison) comparison = comparison_in(file);
    parts.push_back({file.path, report_from_json(std::exchange(file.text, {}), file.path)});
  }
  MergedReport merged = merge_reports(std::move(parts));
  if (flags.versus) merged.report.versus = versus_named(*flags.versus, kernels_in(merged.report));
  for (const std::string& note : merged.notes) tell_user(note);
  const Ruling own = rule_on_run(merged.report, /*strict=*/true, flags.strictness.allow_declined).ruling;
  if (comparison && files.size() == 1)
    return {std::max(own, comparison->ruling), output.write(present(merged.report, *comparison))};
  if (comparison)
    tell_user(
        "a comparison holds only for its own part, so it is left out; `fp8bench compare` judges the merged "
        "report");
  return {own, output.write(present(merged.report))};
}

Rendered report_advice(const std::vector<SavedReport>& files, const Output& output) {
  if (files.size() > 1) throw InputError("advice cannot be merged; render each file on its own");
  const advise::Advice advice = advise::advice_from_json(files.front().text, files.front().path);
  return {advice.ruling, output.write(present_advice(advice))};
}

int report(const ReportFlags& flags) {
  flags.strictness.validate();
  std::vector<SavedReport> files;
  for (const std::string& path : flags.paths) {
    const SavedReport& file = files.emplace_back(read_saved_report(path));
    if (!is_bringup_kind(file.kind) && file.kind != advise::kAdviceKind && file.kind != "run" &&
        file.kind != "check") {
      throw InputError(
          fmt::format("{} is of the kind {}, but `report` reads what `run`, `check`, `advise`, `bringup` and "
                      "`fleet` write",
                      path, quoted_text(file.kind)));
    }
    if (file.kind != files.front().kind) {
      throw InputError(fmt::format("{} is a {} report, but {} is a {} report; render each kind on its own",
                                   path, file.kind, files.front().path, files.front().kind));
    }
  }
  if (flags.versus && files.front().kind != "run")
    throw InputError(fmt::format("--versus is for the report of a run, and {} is a {} report",
                                 files.front().path, files.front().kind));
  const bool makes_fleet = files.size() > 1 && files.front().kind == bringup::kNodeKind;
  flags.output.validate(makes_fleet ? bringup::kFleetKind : files.front().kind,
                        {flags.paths.begin(), flags.paths.end()});
  // `-o shard-*.json` makes the first shard the output, and the others the inputs.
  flags.output.refuse_other_parts(files.size() == 1 ? part_held_in(files.front().text) : "");
  if (files.front().kind != bringup::kNodeKind && files.front().kind != bringup::kFleetKind)
    flags.output.refuse_metrics();
  const Rendered rendered = is_bringup_kind(files.front().kind) ? report_bringup(files, flags.output)
                            : files.front().kind == advise::kAdviceKind
                                ? report_advice(files, flags.output)
                                : report_runs(std::move(files), flags);
  return exit_code_of(flags.strictness.strict ? rendered.strict_ruling : Ruling::passed, rendered.written);
}

}  // namespace

Command report_command() {
  const auto flags = std::make_shared<ReportFlags>();
  std::vector<Argument> arguments{
      {"reports", &flags->paths, "JSON reports; the shards of a sweep are merged", "FILE", "", true},
      {"--strict", &flags->strictness.strict,
       "Exit 1 for a failed result or gate, and 3 for an error, a skip, or an undecided run"},
      flags->strictness.allow_declined_argument(),
      versus_argument(flags->versus)};
  flags->output.add_arguments(arguments);
  return {"report", "Render saved reports, and merge shards",
          "Examples:\n"
          "  fp8bench report decode.json -o decode.html -o speedup.svg\n"
          "  fp8bench report race.json --versus plugin:mine\n"
          "  fp8bench report shard-*.json -o merged.json --strict",
          std::move(arguments), [flags] { return report(*flags); }};
}

}  // namespace fp8bench
