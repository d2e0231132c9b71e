#include "commands/check/check.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "base/os/messages.hpp"
#include "base/worker/worker.hpp"
#include "bench/device/device.hpp"
#include "commands/check/files.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/output.hpp"
#include "commands/cli/sweep_flags.hpp"
#include "ops/operation.hpp"
#include "report/record/json_fields.hpp"
#include "report/record/ruling.hpp"
#include "report/render/present.hpp"

namespace fp8bench {
namespace {

struct CheckOptions {
  std::vector<std::string> paths;
  std::string device = "auto";
  std::map<std::string, std::optional<std::string>> claims;  // by key name
  Output output;
};

// What the worker answers for one file.
struct Judged {
  Row row;
  bool unfit = false;             // the file is bad input, and the row's reason says why
  std::optional<DeviceInfo> gpu;  // where one judged it
};

void fields(Either<Judged> auto& it, auto& field) { field("row", it.row)("unfit", it.unfit)("gpu", it.gpu); }

Row error_row(const std::string& reason) {
  return {.kernel = "external", .verdict = {Status::error, reason}};
}

class FileJudge {
 public:
  FileJudge(DeviceChoice device, Metadata flags) : device_(std::move(device)), flags_(std::move(flags)) {}

  [[nodiscard]] Judged judge(const std::filesystem::path& path) const try {
    const SafetensorsFile file(path);
    return judge(FileCheck(file, flags_));
  } catch (const InputError& error) {
    return {.row = error_row(error.what()), .unfit = true};
  } catch (const std::bad_alloc&) {
    return {error_row("there is not enough memory to judge it")};
  }

 private:
  static Judged judge_on_gpu(const FileCheck& check, const std::string& selector) {
    const Gpu gpu = find_gpu(list_gpus(), selector);
    use_gpu(gpu);
    return {.row = check.judge(cuda_backend()), .gpu = gpu.info};
  }

  // The verdict is the same on either processor, so `auto` may fall back from a GPU that is missing or full.
  [[nodiscard]] Judged judge(const FileCheck& check) const {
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
    return {check.judge(host_backend())};
  }

  DeviceChoice device_;
  Metadata flags_;
};

// The kernel kills a process that outgrows its memory, so a worker does the judging. A file that ends the
// worker gets an error, and another worker takes the rest.
std::vector<Judged> judge_in_workers(const FileJudge& judge,
                                     const std::vector<std::filesystem::path>& files) {
  std::vector<Judged> results;
  while (results.size() < files.size()) {
    Worker worker([&](Channel& channel) {
      for (std::size_t at = results.size(); at < files.size(); ++at)
        channel.send(json_text(json_of(judge.judge(files[at]))));
    });
    WorkerEvent event;
    while ((event = next_event({&worker})).kind == WorkerEvent::Kind::message)
      results.push_back(from_json_text<Judged>(event.text));
    if (results.size() == files.size()) break;
    const bool died = event.kind == WorkerEvent::Kind::died;
    results.push_back({error_row(event.text + (died ? ", perhaps for lack of memory" : ""))});
    tell_user(fmt::format("{}: {}", files[results.size() - 1].string(), results.back().row.verdict.reason));
  }
  return results;
}

// Dumps often share a case, and a file that could not be judged has none.
void name_after_file(Row& row, const std::filesystem::path& path) {
  row.id += (row.id.empty() ? "file=" : "/file=") + path.string();
  row.fields.emplace_back("file", path.string());
}

std::string name_of_check(const std::vector<std::string>& paths) {
  if (paths.size() > 1) return fmt::format("{} and {} more", paths.front(), paths.size() - 1);
  const std::filesystem::path path = paths.front();
  return path.has_filename() ? path.filename() : path.parent_path().filename();
}

int run_check(const CheckOptions& options) {
  const DeviceChoice device = parse_device(options.device, "--device");
  const std::vector<std::filesystem::path> files = files_to_check(options.paths);
  options.output.validate("check", files);
  Metadata flags;
  for (const auto& [name, value] : options.claims) {
    if (value) flags[name] = *value;
  }
  read_claim(flags);  // a flag's bad value is no fault of any one file

  const double start_s = steady_seconds();
  Report report{.kind = "check",
                .name = name_of_check(options.paths),
                .started = utc_now(),
                .tool = tool_info(),
                .device = {.name = "cpu"}};
  const bool is_one_file = options.paths.size() == 1 && files.front() == options.paths.front();
  bool all_fit = true;
  for (Judged& judged : judge_in_workers({device, flags}, files)) {
    if (judged.unfit) {
      if (is_one_file) throw InputError(judged.row.verdict.reason);
      tell_user(judged.row.verdict.reason);
      all_fit = false;
    }
    if (!is_one_file || judged.row.id.empty()) name_after_file(judged.row, files[report.rows.size()]);
    if (judged.gpu) report.device = *judged.gpu;
    report.rows.push_back(std::move(judged.row));
  }
  report.duration_s = steady_seconds() - start_s;
  const int code =
      exit_code_of(rule_on_run(report, /*strict=*/false).ruling, options.output.write(present(report)));
  return all_fit || code == exit_code::kFailed ? code : exit_code::kBadInput;
}

std::string tensors_help() {
  std::string text = "Tensors in the file (real value = FP8 value x scale):\n";
  for (const auto& [op, tensors] : tensors_of_dumps()) text += fmt::format("  {:<18}{}\n", op, tensors);
  return text + '\n';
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
  for (const config::Key* key : claim_keys())
    arguments.push_back(claim_argument(*key, options->claims[std::string(key->name)]));
  return {.name = "check",
          .summary = "Judge a result that another program computed",
          .examples = tensors_help() +
                      "Examples:\n"
                      "  fp8bench check gemm.safetensors\n"
                      "  fp8bench check gemm.safetensors --accumulate precise --match exact\n"
                      "  fp8bench check quantize.safetensors --recipe vllm --json\n"
                      "  fp8bench check dumps/ -o junit.xml",
          .arguments = std::move(arguments),
          .run = [options] { return run_check(*options); }};
}

}  // namespace fp8bench
