#include "base/text/escape.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>

#include "base/text/text.hpp"

namespace fp8bench {
namespace {

struct Character {
  utf8proc_int32_t code = 0;  // -1 for a byte that is not UTF-8
  std::string_view bytes;
};

// Removes the first character from `text`.
Character take_character(std::string_view& text) {
  Character first;
  const auto bytes =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &first.code);
  first.bytes = text.substr(0, bytes > 0 ? bytes : 1);
  text.remove_prefix(first.bytes.size());
  return first;
}

// What moves a terminal's cursor, reorders the text around it, or is forbidden in XML.
bool is_control_character(utf8proc_int32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

bool inside_word(std::string_view text, std::size_t at) {
  const auto is_letter = [&](std::size_t index) {
    return std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  return at > 0 && at + 1 < text.size() && is_letter(at - 1) && is_letter(at + 1);
}

// At the colon of "https://" or the dot of "www.", by which Markdown takes bare text for a link.
bool opens_link(std::string_view text, std::size_t at) {
  return text.substr(at).starts_with("://") ||
         (text[at] == '.' && at >= 3 && lower_case(std::string(text.substr(at - 3, 3))) == "www");
}

}  // namespace

std::string printable(std::string_view text) {
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    if (is_control_character(code)) {
      result += code == '\n' || code == '\r' || code == '\t' ? " " : "\uFFFD";
    } else {
      result += bytes;
    }
  }
  return result;
}

std::size_t text_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(take_character(text).code);
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  // A mark takes no column, so marks alone could make a short text of any length.
  const std::size_t most_bytes = 8 * width;
  if (text.size() <= most_bytes && text_width(text) <= width) return std::string(text);
  std::string kept;
  for (std::size_t used = 0; kept.size() < most_bytes;) {
    const auto [code, bytes] = take_character(text);
    used += utf8proc_charwidth(code);
    if (used >= width) break;
    kept += bytes;
  }
  return kept + "…";
}

std::string escape_markup(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '&': result += "&amp;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += letter;
    }
  }
  return result;
}

std::string escape_markdown(std::string_view text) {
  const std::string line = printable(text);
  std::string result;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '<' || letter == '>' || letter == '&') {
      result += escape_markup({&letter, 1});
    } else if (letter == '@') {
      result += "@&#8203;";  // or a comment would notify whoever has that name
    } else if (opens_link(line, at)) {
      result.append("&#8203;") += letter;
    } else {
      const bool special = std::string_view("\\`*[]|~#$").find(letter) != std::string_view::npos;
      if (special || (letter == '_' && !inside_word(line, at))) result += '\\';
      result += letter;
    }
  }
  return result;
}

std::string escape_label(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result;
}

std::string escape_shell(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : printable(word)) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string escape_csv(std::string_view text) {
  std::string field = printable(text);
  const std::size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@").find(field[first]) != std::string_view::npos) {
    field.insert(field.begin(), '\'');
  }
  // Spreadsheets in many languages split at semicolons.
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char letter : field) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace fp8bench
