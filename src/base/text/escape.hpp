// Keeps text from users as text in every format.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fp8bench {

// Valid UTF-8 on one line: line breaks and tabs become spaces, and other control characters and
// stray bytes U+FFFD.
std::string printable(std::string_view text);

// In a terminal's columns, of which a Chinese character takes two and an accent none.
std::size_t text_width(std::string_view text);

// At most `width` columns, the last of them an ellipsis where something was cut.
std::string shortened(std::string_view text, std::size_t width);

// For XML and HTML, in content and in quoted attributes.
std::string escape_markup(std::string_view text);

std::string escape_markdown(std::string_view text);

// For the value of a Prometheus label, between its quotes.
std::string escape_label(std::string_view text);

// One word for a POSIX shell, in quotes only if it needs them.
std::string escape_shell(std::string_view word);

// A CSV field that no spreadsheet takes for a formula.
std::string escape_csv(std::string_view text);

}  // namespace fp8bench
