#include "base/os/messages.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cstdio>
#include <string>

namespace fp8bench {

void tell_user(std::string_view text) {
  std::string line = "fp8bench: ";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::iscntrl(code) != 0 && letter != '\n' && letter != '\t') {
      line += fmt::format("\\x{:02x}", code);
    } else {
      line += letter;
    }
  }
  std::fputs((line + '\n').c_str(), stderr);
}

}  // namespace fp8bench
