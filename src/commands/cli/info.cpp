// `fp8bench info`: the versions, the GPUs, and the names that `kernels` takes.
#include <fmt/format.h>

#include <memory>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "bench/ceilings/ceilings.hpp"
#include "bench/contenders/contenders.hpp"
#include "bench/contenders/cublaslt/library.hpp"
#include "bench/device/device.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/gpu_selector.hpp"
#include "commands/cli/output.hpp"
#include "config/values.hpp"
#include "ops/operation.hpp"
#include "report/record/json_fields.hpp"

namespace fp8bench {

void fields(const Gpu& it, FieldWriter& field) {
  field("index", it.index)("device", it.info)("fp8", it.has_fp8())("pci_address", it.pci_address);
  field("memory_bytes", it.memory_bytes)("l2_bytes", it.limits.l2_bytes);
  field("max_sm_clock_mhz", it.max_sm_clock_mhz)("peak_memory_gbps", it.limits.peak_memory_gbps);
}

namespace {

struct InfoFlags {
  bool ceilings = false;
  std::optional<std::string> device;
  Output output;
};

GpuList survey_gpus(const InfoFlags& flags) {
  const std::string selector = flags.device ? gpu_selector(*flags.device, "info") : "";
  GpuList list = list_gpus();
  if (flags.device) list.gpus = {find_gpu(list, selector)};
  if (!flags.ceilings) return list;
  find_gpu(list, "auto");  // says why, if there is nothing to measure
  for (Gpu& gpu : list.gpus) {
    if (gpu.has_fp8()) gpu.info.ceilings = measure_ceilings(gpu);
  }
  return list;
}

std::string info_json(const ToolInfo& tool, const GpuList& list) {
  FieldWriter field = begin_file("info");
  field("tool", tool)("gpus", list.gpus);
  if (list.gpus.empty()) field("no_gpu_reason", list.why_none);
  for (const NamedContender& contender : named_contenders())
    field.json["contenders"].push_back(contender.kernel);
  for (const Operation* operation : operations()) {
    for (const KernelFamily& family : operation->kernels()) {
      FieldWriter kernel;
      kernel("op", operation->name)("name", family.name)("variants", family.variants);
      field.json["kernels"].push_back(kernel.json);
    }
  }
  return json_text(field.json, 2);
}

std::string versions_line(const ToolInfo& tool, const GpuList& list) {
  std::string line = fmt::format("Version {}, commit {}. ", tool.version, tool.commit);
  if (tool.cuda.empty()) return line + "Built without CUDA.";
  line += fmt::format("CUDA {}, cuBLASLt {}", tool.cuda, tool.cublaslt.empty() ? "not found" : tool.cublaslt);
  if (!list.gpus.empty() && !list.gpus.front().info.driver.empty())
    line += ", driver " + list.gpus.front().info.driver;
  return line + ".";
}

doc::Block gpu_table(const GpuList& list) {
  if (list.gpus.empty()) {
    return doc::Paragraph{
        fmt::format("None: {}. `run --device cpu` predicts errors without one.", list.why_none),
        doc::Tone::warning};
  }
  doc::Table table{
      {"device", "name", "arch", "SMs", "memory", "L2", "power limit", "FP8 TFLOPS", "GB/s", "UUID"}};
  for (const Gpu& gpu : list.gpus) {
    const std::optional<Ceilings>& ceilings = gpu.info.ceilings;
    table.rows.push_back({doc::number(gpu.index),
                          {gpu.info.name},
                          {fmt::format("sm_{}{}", gpu.info.sm, gpu.has_fp8() ? "" : " (no FP8)")},
                          doc::number(gpu.info.sm_count),
                          {format_bytes(static_cast<double>(gpu.memory_bytes))},
                          {format_bytes(static_cast<double>(gpu.limits.l2_bytes))},
                          doc::number(gpu.info.power_limit_w, 0, " W"),
                          ceilings ? doc::number(ceilings->fp8_tflops) : doc::Cell{},
                          ceilings ? doc::number(ceilings->memory_gbps) : doc::Cell{},
                          {gpu.info.uuid}});
  }
  return table;
}

doc::Document info_document(const ToolInfo& tool, const GpuList& list) {
  doc::Table contenders{{"name", "what runs"}};
  for (const NamedContender& contender : named_contenders()) {
    contenders.rows.push_back({{contender.kernel}, {contender.description}});
  }
  contenders.rows.push_back(
      {{"fp8bench:VARIANT"}, {"one of the variants below, or all that match a pattern with *"}});

  doc::List variants;
  for (const Operation* operation : operations()) {
    for (const KernelFamily& family : operation->kernels())
      variants.items.push_back({family.title + ": " + joined(family.variants, " ")});
  }
  return {"fp8bench",
          {doc::Paragraph{versions_line(tool, list)}, doc::Heading{"GPUs"}, gpu_table(list),
           doc::Heading{"Names for --kernels"}, contenders, doc::Heading{"Kernels and their variants"},
           variants}};
}

int run_info(const InfoFlags& flags) {
  flags.output.validate("info");
  const GpuList list = survey_gpus(flags);
  ToolInfo tool = tool_info();
  tool.cublaslt = cublaslt_version();
  const bool written = flags.output.write(
      {[&] { return info_json(tool, list); }, [&](OutputFormat) { return info_document(tool, list); }});
  return exit_code_of(Ruling::passed, written);
}

}  // namespace

Command info_command() {
  const auto flags = std::make_shared<InfoFlags>();
  Command command{
      .name = "info",
      .summary = "List GPUs, library versions, kernels and their variants",
      .examples = "Examples:\n  fp8bench info\n  fp8bench info --ceilings --device 1 --json",
      .arguments = {{"--ceilings", &flags->ceilings, "Measure each GPU's best FP8 rate and memory bandwidth"},
                    {"--device", &flags->device, "Only this GPU: an index or a UUID", "DEVICE"}},
      .run = [flags] { return run_info(*flags); },
  };
  flags->output.add_arguments(command.arguments);
  return command;
}

}  // namespace fp8bench
