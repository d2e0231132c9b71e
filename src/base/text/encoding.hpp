// The one encoding that fp8bench reads.
#pragma once

#include <string_view>

namespace fp8bench {

// The bytes without a leading byte-order mark. Throws an InputError, which starts with `source`, unless they
// are UTF-8 text.
std::string_view utf8_text(std::string_view bytes, std::string_view source);

}  // namespace fp8bench
