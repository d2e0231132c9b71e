// Reads a command line kindly before the parser sees it.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace fp8bench {

// Gives long options their canonical spelling (lower case, `-` for `_`) and bare switches their value. Throws
// InputError, with the nearest valid choice, for an unknown command or long option.
std::vector<std::string> normalize_words(std::vector<std::string> words,
                                         const std::vector<Command>& commands);

// A time above zero, such as "90", "1.5s", "500ms", "2m" or "1h". Throws InputError that names `option`.
double parse_seconds(const std::string& option, const std::string& text);

}  // namespace fp8bench
