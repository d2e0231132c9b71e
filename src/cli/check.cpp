#include "check/check.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "device/device.hpp"
#include "os/clock.hpp"
#include "os/messages.hpp"
#include "record/ruling.hpp"
#include "render/present.hpp"

namespace fp8bench {
namespace {

struct CheckOptions {
  std::string file;
  std::string device = "auto";
  std::map<std::string, std::optional<std::string>> claims;  // by key name
  Output output;
};

void judge_on_gpu(const FileCheck& check, const std::string& selector, Report& report) {
  const Gpu gpu = find_gpu(list_gpus(), selector);
  use_gpu(gpu);
  report.rows = {check.judge(cuda_backend())};
  report.device = gpu.info;
}

// The verdict is the same on either processor, so `auto` may fall back from a GPU that is missing or full.
void judge(const FileCheck& check, const DeviceChoice& device, Report& report) {
  using enum DeviceChoice::Kind;
  if (device.kind == index) return judge_on_gpu(check, std::to_string(device.index), report);
  if (device.kind == uuid) return judge_on_gpu(check, device.uuid, report);
  if (device.kind == automatic && check.is_large()) {
    try {
      return judge_on_gpu(check, "auto", report);
    } catch (const std::runtime_error& error) {
      tell_user(
          fmt::format("checking every element on the CPU, which is slower than a GPU ({})", error.what()));
    }
  }
  report.rows = {check.judge(host_backend())};
  report.device.name = "cpu";
}

int run_check(const CheckOptions& options) {
  const DeviceChoice device = parse_device(options.device, "--device");
  options.output.validate({options.file});
  Metadata flags;
  for (const auto& [name, value] : options.claims) {
    if (value) flags[name] = *value;
  }
  const SafetensorsFile file(options.file);
  const FileCheck check(file, flags);

  const double start_s = steady_seconds();
  Report report{.kind = "check",
                .name = std::filesystem::path(options.file).filename(),
                .started = utc_now(),
                .tool = tool_info()};
  judge(check, device, report);
  report.duration_s = steady_seconds() - start_s;
  return exit_code_of(rule_on_run(report, /*strict=*/false).ruling, options.output.write(present(report)));
}

}  // namespace

Command check_command() {
  const auto options = std::make_shared<CheckOptions>();
  std::vector<Argument> arguments{
      {.names = "file",
       .target = &options->file,
       .help = "A safetensors file with the operands and the result",
       .value_name = "FILE",
       .required = true},
      {.names = "--device",
       .target = &options->device,
       .help =
           "Where to compute: auto (a GPU for a large case, if there is one), cpu, or a GPU's index or UUID",
       .value_name = "DEVICE"},
  };
  options->output.add_arguments(arguments);
  for (const ClaimKey& key : claim_keys()) {
    arguments.push_back(
        {key.flag(), &options->claims[key.name], key.help, key.value_name, "What the producer claims"});
  }
  return {.name = "check",
          .summary = "Judge a GEMM or a quantization that another program computed",
          .examples =
              "Tensors in the file (real value = FP8 value x scale):\n"
              "  GEMM        x [M,K], w [N,K], x_scale, w_scale, out [M,N], optional bias [N]\n"
              "  quantize    input, quantized, scale\n"
              "  dequantize  quantized, scale, out\n\n"
              "Examples:\n"
              "  fp8bench check gemm.safetensors\n"
              "  fp8bench check gemm.safetensors --accumulate precise --match exact\n"
              "  fp8bench check quantize.safetensors --recipe vllm --json",
          .arguments = std::move(arguments),
          .run = [options] { return run_check(*options); }};
}

}  // namespace fp8bench
