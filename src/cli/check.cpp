#include "check/check.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "check/files.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/errors.hpp"
#include "device/device.hpp"
#include "os/clock.hpp"
#include "os/messages.hpp"
#include "record/ruling.hpp"
#include "render/present.hpp"

namespace fp8bench {
namespace {

struct CheckOptions {
  std::vector<std::string> paths;
  std::string device = "auto";
  std::map<std::string, std::optional<std::string>> claims;  // by key name
  Output output;
};

// Judges files one after another, into one report.
class CheckRun {
 public:
  CheckRun(DeviceChoice device, Metadata flags, Report& report)
      : device_(std::move(device)), flags_(std::move(flags)), report_(report) {}

  void add(const std::filesystem::path& path) {
    const SafetensorsFile file(path);
    report_.rows.push_back(judge(FileCheck(file, flags_)));
  }

  // Dumps often share a case, so the row is named after its file too. A file that is unfit costs none of the
  // others: its row is an error, and the result is false.
  bool add_one_of_several(const std::filesystem::path& path) {
    bool is_fit = true;
    try {
      add(path);
      report_.rows.back().id += '/';
    } catch (const InputError& error) {
      tell_user(error.what());
      report_.rows.push_back({.kernel = "external", .verdict = {Status::error, error.what()}});
      is_fit = false;
    }
    Row& row = report_.rows.back();
    row.id += "file=" + path.string();
    row.fields.emplace_back("file", path.string());
    return is_fit;
  }

 private:
  Row judge_on_gpu(const FileCheck& check, const std::string& selector) {
    const Gpu gpu = find_gpu(list_gpus(), selector);
    use_gpu(gpu);
    Row row = check.judge(cuda_backend());
    report_.device = gpu.info;
    return row;
  }

  // The verdict is the same on either processor, so `auto` may fall back from a GPU that is missing or full.
  Row judge(const FileCheck& check) {
    using enum DeviceChoice::Kind;
    if (device_.kind == index) return judge_on_gpu(check, std::to_string(device_.index));
    if (device_.kind == uuid) return judge_on_gpu(check, device_.uuid);
    if (device_.kind == automatic && check.is_large()) {
      try {
        return judge_on_gpu(check, "auto");
      } catch (const std::runtime_error& error) {
        tell_user(
            fmt::format("checking every element on the CPU, which is slower than a GPU ({})", error.what()));
      }
    }
    return check.judge(host_backend());
  }

  DeviceChoice device_;
  Metadata flags_;
  Report& report_;
};

std::string name_of_check(const std::vector<std::string>& paths) {
  if (paths.size() > 1) return fmt::format("{} and {} more", paths.front(), paths.size() - 1);
  const std::filesystem::path path = paths.front();
  return path.has_filename() ? path.filename() : path.parent_path().filename();
}

int run_check(const CheckOptions& options) {
  const DeviceChoice device = parse_device(options.device, "--device");
  const std::vector<std::filesystem::path> files = files_to_check(options.paths);
  options.output.validate(files);
  Metadata flags;
  for (const auto& [name, value] : options.claims) {
    if (value) flags[name] = *value;
  }
  validate_claims(flags);

  const double start_s = steady_seconds();
  Report report{.kind = "check",
                .name = name_of_check(options.paths),
                .started = utc_now(),
                .tool = tool_info(),
                .device = {.name = "cpu"}};
  CheckRun run(device, flags, report);
  bool all_fit = true;
  if (options.paths.size() == 1 && files.front() == options.paths.front()) {
    run.add(files.front());
  } else {
    for (const std::filesystem::path& file : files) all_fit &= run.add_one_of_several(file);
  }
  report.duration_s = steady_seconds() - start_s;
  const int code =
      exit_code_of(rule_on_run(report, /*strict=*/false).ruling, options.output.write(present(report)));
  return all_fit || code == exit_code::kFailed ? code : exit_code::kBadInput;
}

}  // namespace

Command check_command() {
  const auto options = std::make_shared<CheckOptions>();
  std::vector<Argument> arguments{
      {.names = "file",
       .target = &options->paths,
       .help = "Safetensors files, each with operands and their result, or folders of them",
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
              "  fp8bench check quantize.safetensors --recipe vllm --json\n"
              "  fp8bench check dumps/ -o junit.xml",
          .arguments = std::move(arguments),
          .run = [options] { return run_check(*options); }};
}

}  // namespace fp8bench
