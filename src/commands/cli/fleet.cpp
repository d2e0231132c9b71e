#include <memory>

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "commands/bringup/json.hpp"
#include "commands/bringup/load.hpp"
#include "commands/bringup/node_names.hpp"
#include "commands/bringup/present.hpp"
#include "commands/cli/bringup.hpp"
#include "commands/cli/commands.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"
#include "formats/tensors/tensor.hpp"

namespace fp8bench {
namespace {

using namespace bringup;

constexpr std::size_t kMaxNodeListBytes = std::size_t{16} << 20;

struct FleetFlags {
  std::vector<std::string> paths;
  std::optional<std::string> expect_nodes;
  std::optional<std::string> expect_nodes_file;
  std::optional<std::string> expect_gpus;
  std::optional<std::string> expect_model;
  std::optional<std::string> write_baseline;
  std::optional<std::string> drain;
  std::vector<std::string> cleared;
  bool mixed = false;
  bool strict = false;
  Output output = Output::with_metrics();
};

std::vector<std::string> expected_nodes(const FleetFlags& flags) {
  std::vector<std::string> nodes;
  if (flags.expect_nodes) nodes = expand_node_list(*flags.expect_nodes, "--expect-nodes");
  if (const std::optional<std::string>& path = flags.expect_nodes_file) {
    const std::vector<std::string> more = expand_node_list(read_file(*path, kMaxNodeListBytes), *path);
    nodes.insert(nodes.end(), more.begin(), more.end());
  }
  return nodes;
}

std::vector<std::string> cleared_gpus(const FleetFlags& flags) {
  std::vector<std::string> uuids;
  for (const std::string& list : flags.cleared) {
    for (const std::string_view word : config::split(list, ",")) {
      uuids.push_back(as_uuid(word));
      if (uuids.back().empty())
        throw InputError(fmt::format("--cleared: {} is not a GPU's UUID", quoted_text(word)));
    }
  }
  return uuids;
}

void write_baseline(const Fleet& fleet, const std::string& path) {
  if (fleet.groups.empty())
    throw CannotRun(path + ": not written, since no healthy GPU has speeds for a baseline");
  write_file_atomically(path, to_json(fleet.groups));
}

void write_drain_list(const Fleet& fleet, const FleetFlags& flags) {
  write_file_atomically(*flags.drain, drain_list(fleet, flags.strict ? Grade::warn : Grade::fail));
}

int run(const FleetFlags& flags) {
  FleetOptions options{expected_nodes(flags), flags.mixed, cleared_gpus(flags)};
  if (flags.expect_gpus) options.expected_gpus = parse_integer(*flags.expect_gpus, 1, 9999, "--expect-gpus");
  if (flags.expect_model) options.expected_model = parse_expected_model(*flags.expect_model);
  std::vector<ReportDigest> digests = load_digests(list_report_files(flags.paths), flags.mixed);
  if (digests.empty() && options.expected_nodes.empty())
    throw InputError("none of these paths holds a report of `bringup`");

  // Only now is it known which files are reports: an earlier fleet view among them may be replaced.
  std::vector<std::filesystem::path> inputs{flags.expect_nodes_file.value_or("")};
  for (const ReportDigest& digest : digests) inputs.emplace_back(digest.node.file);
  if (flags.write_baseline) flags.output.validate_beside(*flags.write_baseline, kBaselineKind, inputs);
  if (flags.drain) {
    if (flags.write_baseline && is_same_output(*flags.drain, *flags.write_baseline))
      throw InputError(*flags.drain + ": --drain and --write-baseline would both go to this file");
    flags.output.validate_beside(*flags.drain, "host list", inputs);
  }
  flags.output.validate(kFleetKind, inputs);

  const Fleet fleet = survey_fleet(std::move(digests), options);
  bool written = flags.output.write(present(fleet));
  if (flags.write_baseline) written &= try_writing([&] { write_baseline(fleet, *flags.write_baseline); });
  if (flags.drain) written &= try_writing([&] { write_drain_list(fleet, flags); });
  return exit_code_of(ruling_of(grade_of(fleet), flags.strict), written);
}

template <class Result>
Rendered render(const Result& result, const Output& output) {
  return {ruling_of(grade_of(result), /*strict=*/true), output.write(present(result))};
}

}  // namespace

Rendered report_bringup(const std::vector<SavedReport>& saved, const Output& output) {
  const SavedReport& first = saved.front();
  if (saved.size() == 1 && first.kind == kNodeKind)
    return render(node_from_json(first.text, first.path), output);
  if (saved.size() == 1 && first.kind == kFleetKind)
    return render(fleet_from_json(first.text, first.path), output);
  if (saved.size() == 1 && first.kind == kBaselineKind)
    return {Ruling::passed, output.write(present(baseline_from(first)))};
  std::vector<ReportDigest> digests;
  digests.reserve(saved.size());
  for (const SavedReport& report : saved) digests.push_back(digest_of(report, /*mixed=*/false));
  return render(survey_fleet(std::move(digests), {}), output);
}

Command fleet_command() {
  const auto flags = std::make_shared<FleetFlags>();
  Command command{
      .name = "fleet",
      .summary = "Rank the GPUs of many bring-up reports and find the outliers",
      .examples =
          "Examples:\n"
          "  fp8bench fleet reports/ --expect-nodes 'gpu[001-128]' -o fleet.html\n"
          "  fp8bench fleet reports/*.json --write-baseline baseline.json",
      .arguments =
          {{.names = "files",
            .target = &flags->paths,
            .help = "Bring-up reports, or folders of them",
            .value_name = "FILE",
            .required = true},
           {"--expect-nodes", &flags->expect_nodes,
            "The nodes that should have reported, as Slurm lists them", "LIST"},
           {"--expect-nodes-file", &flags->expect_nodes_file, "The same, from a file", "FILE"},
           {"--expect-gpus", &flags->expect_gpus, "Fail a node that has fewer GPUs with FP8", "N"},
           {"--expect-model", &flags->expect_model, "Fail a GPU whose name lacks any of these words", "NAME"},
           {"--drain", &flags->drain, "Save the nodes that fail, as a Slurm host list", "FILE"},
           {"--write-baseline", &flags->write_baseline, "Save the median speeds, for bringup --baseline",
            "FILE"},
           {"--mixed", &flags->mixed,
            "The nodes differ on purpose: in model, power limit, SMs, number of GPUs, driver, ECC or MIG"},
           {"--cleared", &flags->cleared,
            "This GPU was repaired, so its earlier failures no longer count; may repeat", "UUID"},
           {"--strict", &flags->strict, "Exit 1 on a WARN"}},
      .run = [flags] { return run(*flags); }};
  flags->output.add_arguments(command.arguments);
  return command;
}

}  // namespace fp8bench
