#include "base/text/encoding.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include "base/core/errors.hpp"

namespace fp8bench {

std::string_view utf8_text(std::string_view bytes, std::string_view source) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const bool is_valid = utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                                           std::ssize(bytes), nullptr, 0, {}) >= 0;
  // The JSON parser would take a zero byte for the end of the text.
  if (!is_valid || bytes.find('\0') != std::string_view::npos) {
    throw InputError(fmt::format(
        "{}: it is not UTF-8 text. If an editor or PowerShell saved it in another encoding, save it as UTF-8",
        source));
  }
  return bytes.substr(bytes.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace fp8bench
