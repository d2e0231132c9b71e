#include "commands/cli/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "base/os/messages.hpp"
#include "base/os/status_line.hpp"
#include "commands/cli/replacing.hpp"
#include "config/values.hpp"

namespace fp8bench {
namespace {

void print(const std::string& text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  // A reader such as `head` may leave early.
  if (!written && errno != EPIPE) {
    throw CannotRun(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

bool wants_colour() {
  const char* declined = std::getenv("NO_COLOR");
  return takes_escapes(STDOUT_FILENO) && (declined == nullptr || *declined == '\0');
}

void require_new_name(const std::filesystem::path& path, std::span<const std::string> others) {
  for (const std::string& other : others) {
    if (is_same_output(other, path))
      throw InputError(
          fmt::format("{}: two outputs would go to this file; give each a name of its own", path.string()));
  }
}

}  // namespace

Output Output::with_metrics() {
  Output output;
  output.takes_metrics_ = true;
  return output;
}

void Output::add_arguments(std::vector<Argument>& arguments) {
  arguments.push_back({"-o,--output", &paths_,
                       fmt::format("Write a .json, .csv, .md, .xml (JUnit), {}.html or .svg file; may repeat",
                                   takes_metrics_ ? ".prom (Prometheus), " : ""),
                       "FILE"});
  arguments.push_back({"--json", &json_, "Print JSON in place of the table"});
}

void Output::validate(std::string_view kind, const std::vector<std::filesystem::path>& inputs) const {
  if (!takes_metrics_) refuse_metrics();
  for (std::size_t at = 0; at < paths_.size(); ++at) {
    const OutputFormat format = output_format_of(paths_[at]);
    require_writable(paths_[at], inputs);
    require_new_name(paths_[at], std::span(paths_).first(at));
    if (format == OutputFormat::json) require_replaceable(paths_[at], kind);
  }
}

void Output::validate_beside(const std::filesystem::path& path, std::string_view kind,
                             const std::vector<std::filesystem::path>& inputs) const {
  require_writable(path, inputs);
  require_new_name(path, paths_);
  require_replaceable(path, kind);
}

void Output::refuse_other_parts(const std::string& part) const {
  for (const std::string& path : paths_) {
    const std::string held = part_held_by(path);
    if (held.empty() || held == part) continue;
    throw InputError(
        fmt::format("{}: will not replace it: it is {}, which the result leaves out. The word after -o is "
                    "the output, so give that a name of its own",
                    path, held));
  }
}

void Output::allow_only_json(const std::string& option) {
  json_ = true;
  for (const std::string& path : paths_) {
    if (output_format_of(path) != OutputFormat::json)
      throw InputError(fmt::format("{}: {} writes only .json", path, option));
  }
}

void Output::refuse_metrics() const {
  for (const std::string& path : paths_) {
    if (output_format_of(path) == OutputFormat::prometheus)
      throw InputError(path + ": only the results of `bringup` and `fleet` can be written as .prom");
  }
}

std::optional<std::filesystem::path> Output::json_path() const {
  for (const std::string& path : paths_) {
    if (output_format_of(path) == OutputFormat::json) return path;
  }
  return std::nullopt;
}

bool Output::write_files(const Presentation& result) const {
  bool written = true;
  for (const std::string& path : paths_) {
    written &= try_writing([&] { write_file_atomically(path, render_file(result, path)); });
  }
  return written;
}

bool Output::write(const Presentation& result) const {
  bool written = write_files(result);
  written &= try_writing([&] {
    print(json_ ? result.json() : render_terminal(result.document(OutputFormat::terminal), wants_colour()));
  });
  return written;
}

void Strictness::validate() const {
  if (allow_declined && !strict)
    throw InputError(
        "--allow-declined makes an exception to --strict, without which every skip is allowed: add --strict");
}

void GateFlags::add_arguments(std::vector<Argument>& arguments) {
  arguments.push_back(
      {"--max-slowdown", &max_slowdown_, "The slowdown that fails a case (default 5%)", "PERCENT"});
  arguments.push_back({"--force", &force_, "Judge reports even if they are not comparable"});
}

GateOptions GateFlags::options(const Strictness& strictness) const {
  strictness.validate();
  GateOptions options{
      .force = force_, .strict = strictness.strict, .allow_declined = strictness.allow_declined};
  if (max_slowdown_) options.max_slowdown = parse_percentage(*max_slowdown_, "--max-slowdown");
  return options;
}

bool try_writing(const std::function<void()>& write) try {
  write();
  return true;
} catch (const CannotRun& error) {
  tell_user(error.what());
  return false;
}

int exit_code_of(Ruling ruling, bool outputs_written, int signal) {
  if (ruling == Ruling::failed) return exit_code::kFailed;
  if (signal != 0) return exit_code::kSignalBase + signal;
  return ruling == Ruling::passed && outputs_written ? exit_code::kPassed : exit_code::kCannotRun;
}

}  // namespace fp8bench
