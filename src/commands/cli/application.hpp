// Parses the command line, runs the command, and turns errors into exit codes.
#pragma once

#include <string>
#include <vector>

#include "commands/cli/command.hpp"

namespace fp8bench {

// Runs the one of `commands` that the first word names, and returns its exit code. Throws what that throws.
int run_words(const std::vector<std::string>& given, const std::vector<Command>& commands);

int run_application(int argc, char** argv);

}  // namespace fp8bench
