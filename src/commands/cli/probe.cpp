// `fp8bench probe`: how this GPU's tensor cores add.
#include "bench/probe/probe.hpp"

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "bench/contenders/cublaslt/library.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/gpu_selector.hpp"
#include "commands/cli/output.hpp"
#include "report/record/json_fields.hpp"

namespace fp8bench {

void fields(const ProbedPath& it, FieldWriter& field) {
  const auto text_of = [](const std::optional<TensorCore>& core) { return core ? core->text() : ""; };
  field("instruction", it.known.instruction).if_set("tensor_core", text_of(it.found.core));
  field.if_set("verified_model", it.known.verified() ? it.known.text() : "");
  field("confirmed_outputs", it.found.confirmed)("ruling", it.ruling())("outcome", it.outcome());
}

namespace {

struct ProbeFlags {
  std::optional<std::string> device;
  Output output;
};

struct Probe {
  ToolInfo tool;
  DeviceInfo device;
  std::vector<ProbedPath> paths;
  double duration_s = 0;
};

std::string probe_json(const Probe& probe) {
  FieldWriter field = begin_file("probe");
  field("tool", probe.tool)("device", probe.device)("duration_s", probe.duration_s)("paths", probe.paths);
  return json_text(field.json, 2);
}

const char* users_of(Instruction instruction) {
  if (instruction == Instruction::native) return "cuBLASLt";
  return instruction == Instruction::warp_fp8 ? "mma.sync on FP8" : "mma.sync on FP8 made fp16";
}

doc::Document probe_document(const Probe& probe) {
  doc::Table table{{"instruction", "as in", "products a step", "which k", "bits aligned", "bits kept",
                    "accumulator", "outputs confirmed"}};
  doc::List outcomes;
  for (const ProbedPath& path : probe.paths) {
    const std::string name(name_of(path.known.instruction));
    const std::optional<TensorCore>& core = path.found.core;
    outcomes.items.push_back(
        {fmt::format("{}{}: {}.", name, core ? " is " + core->text() : "", path.outcome())});
    if (!core) continue;
    table.rows.push_back({{name},
                          {users_of(path.known.instruction)},
                          doc::number(core->products_per_step),
                          {core->interleaved ? "in pairs" : "consecutive"},
                          doc::number(core->aligned_bits),
                          doc::number(core->sum_bits),
                          {core->adds_late ? "added late" : "aligned"},
                          doc::number(static_cast<double>(path.found.confirmed))});
  }
  return {fmt::format("The tensor cores of {} (sm_{})", probe.device.name, probe.device.sm),
          {table, outcomes}};
}

int run_probe(const ProbeFlags& flags) {
  flags.output.validate("probe");
  const std::string selector = flags.device ? gpu_selector(*flags.device, "probe") : "auto";
  const double began_s = steady_seconds();
  const Gpu gpu = find_gpu(list_gpus(), selector);
  Probe probe{tool_info(), gpu.info, probe_paths(gpu.info.sm, tensor_core_paths(gpu))};
  probe.tool.cublaslt = cublaslt_version();
  probe.device.tensor_cores = learned_cores(probe.paths);
  probe.duration_s = steady_seconds() - began_s;
  Ruling ruling = Ruling::passed;
  for (const ProbedPath& path : probe.paths) ruling = std::max(ruling, path.ruling());
  const bool written = flags.output.write(
      {[&] { return probe_json(probe); }, [&](OutputFormat) { return probe_document(probe); }});
  return exit_code_of(ruling, written);
}

}  // namespace

Command probe_command() {
  const auto flags = std::make_shared<ProbeFlags>();
  Command command{
      .name = "probe",
      .summary = "Find out how this GPU's tensor cores add",
      .examples = "Examples:\n  fp8bench probe\n  fp8bench probe --device 1 --json",
      .arguments = {{"--device", &flags->device, "The GPU: an index or a UUID (default: the first with FP8)",
                     "DEVICE"}},
      .run = [flags] { return run_probe(*flags); },
  };
  flags->output.add_arguments(command.arguments);
  return command;
}

}  // namespace fp8bench
