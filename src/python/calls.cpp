#include "python/calls.hpp"

#include <map>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "base/os/process.hpp"
#include "base/worker/signals.hpp"
#include "base/worker/worker.hpp"
#include "bench/contenders/cublaslt/folders.hpp"
#include "bench/contenders/plugins/interpreter.hpp"
#include "bench/device/device.hpp"
#include "commands/check/in_memory.hpp"
#include "commands/cli/application.hpp"
#include "commands/cli/caller.hpp"
#include "commands/cli/replacing.hpp"
#include "report/gate/json.hpp"
#include "report/record/json_fields.hpp"
#include "report/render/present.hpp"

namespace fp8bench {
namespace {

Json locate(const Json& request) {
  set_program_path(bytes_from_json(request["library"]));
  for (const Json& folder : request["cublaslt_folders"])
    cublaslt_folders().emplace_back(bytes_from_json(folder));
  return tool_info().version;
}

Json check(const Json& request) {
  std::vector<HeldTensor> held;
  for (const auto& [name, tensor] : request["tensors"].items()) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* data = reinterpret_cast<const std::uint8_t*>(tensor["address"].get<std::uintptr_t>());
    held.push_back({{name, tensor["dtype"], tensor["shape"], {data, tensor["bytes"].get<std::size_t>()}},
                    tensor["is_on_gpu"]});
  }
  if (!request["gpu"].is_null()) use_gpu({.index = request["gpu"]});
  const std::map<std::string, std::string> claims = request["claims"];
  return json_of(check_in_memory(std::move(held), {claims.begin(), claims.end()}));
}

Json run(const Json& request) {
  Caller caller{.contenders = request["contenders"],
                .command = request["command"],
                .show_progress = [](const std::string& text) {
                  ask_python({{"do", "note_progress"}, {"text", text}});
                }};
  if (!request["config"].is_null()) caller.config_text = request["config"];
  std::vector<std::string> words{"run"};
  for (const Json& word : request["words"]) words.push_back(bytes_from_json(word));
  release_signals();  // and with them, the request that stopped an earlier sweep
  const WithoutWorkers here;
  const int exit_code = run_words(words, {run_command_for(&caller)});
  // After a fault, the driver's own exit handler may wait for ever.
  if (!caller.loss.empty()) skip_earlier_exit_handlers();
  if (caller.report.empty()) throw InputError("these keys ask for no run");
  return {{"report", caller.report}, {"exit_code", exit_code}, {"loss", caller.loss}};
}

// In the format of the path's extension, or without a path as for a terminal.
std::string rendered(const std::string& text, const std::filesystem::path& path) {
  const Report report = report_from_json(text, "the report");
  const std::optional<Comparison> comparison = comparison_in({.path = "the report", .text = text});
  const Presentation result = comparison ? present(report, *comparison) : present(report);
  return path.empty() ? render_terminal(result.document(OutputFormat::terminal), false)
                      : render_file(result, path);
}

Json render(const Json& request) { return rendered(request["report"], request["format"].get<std::string>()); }

Json save(const Json& request) {
  const std::filesystem::path path = bytes_from_json(request["path"]);
  if (output_format_of(path) == OutputFormat::prometheus)
    throw InputError(path.string() + ": a run has no metrics for Prometheus");
  require_writable(path, {});
  if (output_format_of(path) == OutputFormat::json) require_replaceable(path, "run");
  write_file_atomically(path, rendered(request["report"], path));
  return {};
}

}  // namespace

Json answer_python(const Json& request) {
  static const std::map<std::string, Json (*)(const Json&)> kCalls{
      {"locate", locate}, {"check", check}, {"run", run}, {"render", render}, {"save", save}};
  return kCalls.at(request["do"])(request);
}

}  // namespace fp8bench
