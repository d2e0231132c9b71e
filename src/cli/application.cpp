#include "cli/application.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <type_traits>

#include "cli/commands.hpp"
#include "core/errors.hpp"

namespace fp8bench {
namespace {

void add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* option = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(argument.names, *target, argument.help);
        } else {
          return app.add_option(argument.names, *target, argument.help)->type_name(argument.value_name);
        }
      },
      argument.target);
  // `-o a.json config.json` must leave the second word to the positional.
  if (option->nonpositional()) option->allow_extra_args(false);
  if (!argument.group.empty()) option->group(argument.group);
  option->required(argument.required);
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Checks FP8 kernels bit for bit and races them against cuBLASLt.", "fp8bench");
  app.require_subcommand(1);
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary)->footer(command.examples);
    for (const Argument& argument : command.arguments) add_argument(*parser, argument);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_code::kPassed : exit_code::kBadInput;
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  return exit_code::kBadInput;
}

int report_error(const std::exception& error, int code) {
  fmt::print(stderr, "fp8bench: {}\n", error.what());
  return code;
}

}  // namespace

int run_application(int argc, char** argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const InputError& error) {
    return report_error(error, exit_code::kBadInput);
  } catch (const std::exception& error) {
    return report_error(error, exit_code::kCannotRun);
  }
}

}  // namespace fp8bench
