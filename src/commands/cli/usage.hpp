// Reads a command line kindly before the parser sees it.
#pragma once

#include <string>
#include <vector>

#include "commands/cli/command.hpp"

namespace fp8bench {

// Gives long options their canonical spelling (lower case, `-` for `_`) and bare switches their value. Throws
// InputError, with the nearest valid choice, for an unknown command or long option.
std::vector<std::string> normalize_words(std::vector<std::string> words,
                                         const std::vector<Command>& commands);

}  // namespace fp8bench
