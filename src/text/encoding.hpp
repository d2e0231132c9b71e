// Text as editors save it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fp8bench {

// UTF-8 without a byte-order mark, from UTF-8, UTF-16, UTF-32 or Windows-1252. Nothing if it is none of
// these.
std::optional<std::string> decode_text(std::string_view bytes);

}  // namespace fp8bench
