// Notes and errors for the person at the terminal.
#pragma once

#include <string_view>

namespace fp8bench {

// Prints "fp8bench: TEXT" to standard error. Control characters, which may come from a file, are shown as
// escapes, except for line breaks and tabs. A terminal that is gone is no error.
void tell_user(std::string_view text);

}  // namespace fp8bench
