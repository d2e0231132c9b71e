#include "commands/cli/application.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <type_traits>

#include "base/core/errors.hpp"
#include "base/os/messages.hpp"
#include "base/os/process.hpp"
#include "bench/device/device.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/usage.hpp"

namespace fp8bench {
namespace {

// NaN where `text` is no time.
double seconds_in(std::string text) try {
  const CLI::AsNumberWithUnit to_seconds(
      std::map<std::string, double>{{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}});
  return to_seconds(text).empty() ? std::atof(text.c_str()) : NAN;
} catch (const CLI::ValidationError&) {
  return NAN;
}

CLI::Option* add_duration(CLI::App& app, const Argument& argument, Duration& target) {
  const auto read = [&](const std::string& text) {
    target.seconds = seconds_in(text);
    if (std::isfinite(*target.seconds) && target.seconds > 0) return;
    throw InputError(
        fmt::format("{}: `{}` is not a time above zero, such as 90s, 2m or 1h", argument.names, text));
  };
  return app.add_option_function<std::string>(argument.names, read, argument.help);
}

void add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* option = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(argument.names, *target, argument.help);
        } else if constexpr (std::is_same_v<T, Duration>) {
          return add_duration(app, argument, *target);
        } else {
          return app.add_option(argument.names, *target, argument.help)->type_name(argument.value_name);
        }
      },
      argument.target);
  // `-o a.json config.json` must leave the second word to the positional.
  if (option->nonpositional()) option->allow_extra_args(false);
  if (!argument.group.empty()) option->group(argument.group);
  option->required(argument.required);
  // The parser's own text, "FILE ...", would promise several words after one option.
  if (option->nonpositional()) option->option_text(argument.value_name);
}

std::string version_line() {
  const ToolInfo tool = tool_info();
  return fmt::format("fp8bench {} (commit {}, {})", tool.version, tool.commit,
                     tool.cuda.empty() ? "built without CUDA" : "CUDA " + tool.cuda);
}

}  // namespace

int run_words(const std::vector<std::string>& given, const std::vector<Command>& commands) {
  CLI::App app("Checks FP8 kernels bit for bit and races them against cuBLASLt.", "fp8bench");
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", version_line());
  app.footer("Start with `fp8bench run smoke`. `fp8bench COMMAND --help` shows a command's options.");
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary)->footer(command.examples);
    for (const Argument& argument : command.arguments) add_argument(*parser, argument);
  }
  const std::vector<std::string> words = normalize_words(given, commands);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {  // for the help or the version
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}. See `fp8bench {} --help`.", error.what(), words.front()));
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::fputs(app.help().c_str(), stderr);
  return exit_code::kBadInput;
}

int run_application(int argc, char** argv) {
  // A reader that leaves early, as `head` does, must neither end a sweep nor hide its exit code.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    program_words().assign(argv + 1, argv + argc);
    return run_words(program_words(), all_commands());
  } catch (const std::exception& error) {
    tell_user(error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? exit_code::kBadInput : exit_code::kCannotRun;
  }
}

}  // namespace fp8bench
