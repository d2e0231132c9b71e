// How a command describes itself. Only application.cpp includes CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fp8bench {

namespace exit_code {
inline constexpr int kPassed = 0;
inline constexpr int kFailed = 1;     // a wrong result, a regression or an unhealthy GPU
inline constexpr int kBadInput = 2;   // InputError
inline constexpr int kCannotRun = 3;  // CannotRun, or nothing decided
inline constexpr int kSignalBase = 128;
}  // namespace exit_code

// A time above zero, such as "90", "1.5s", "500ms", "2m" or "1h".
struct Duration {
  std::optional<double> seconds;
};

struct Argument {
  using Target = std::variant<bool*, int*, double*, Duration*, std::string*, std::optional<std::string>*,
                              std::vector<std::string>*>;

  std::string names;  // "-o,--output"; a name without dashes is positional
  Target target;  // a bool is a switch; a vector is an option that may repeat, or the remaining positionals
  std::string help;
  std::string value_name;  // shown in the help, such as "FILE"
  std::string group;       // the heading in the help; "Options" if empty
  bool required = false;
  bool value_optional = false;  // the option alone, with no true or false after it, stands for "true"
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Argument> arguments;
  std::function<int()> run;  // owns the arguments' targets, and returns the exit code
};

}  // namespace fp8bench
