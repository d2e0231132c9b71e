#include "text/escape.hpp"

#include <algorithm>
#include <cctype>

namespace fp8bench {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

bool continues(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

struct Decoded {
  char32_t code = 0;
  std::size_t bytes = 0;  // 0 where the text does not start with valid UTF-8
};

Decoded decode_first(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < bytes) return {};
  char32_t code = lead & (0x7FU >> bytes);
  for (std::size_t at = 1; at < bytes; ++at) {
    if (!continues(text[at])) return {};
    code = code << 6 | (static_cast<unsigned char>(text[at]) & 0x3FU);
  }
  const bool overlong = code < (bytes == 4 ? 0x10000U : bytes == 3 ? 0x800U : 0x80U);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? Decoded{} : Decoded{code, bytes};
}

// What moves a terminal's cursor, reorders the text around it, or is forbidden in XML.
bool is_control_character(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

std::string cleaned(std::string_view text, bool keep_controls) {
  if (std::all_of(text.begin(), text.end(), [](char byte) { return byte >= ' ' && byte <= '~'; })) {
    return std::string(text);
  }
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = decode_first(text);
    if (bytes != 0 && (keep_controls || !is_control_character(code))) {
      result += text.substr(0, bytes);
    } else {
      result += code == '\n' || code == '\r' || code == '\t' ? " " : kReplacement;
    }
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return result;
}

bool inside_word(std::string_view text, std::size_t at) {
  const auto is_letter = [&](std::size_t index) {
    return std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  return at > 0 && at + 1 < text.size() && is_letter(at - 1) && is_letter(at + 1);
}

}  // namespace

std::string valid_utf8(std::string_view text) { return cleaned(text, true); }

std::string printable(std::string_view text) { return cleaned(text, false); }

std::size_t text_width(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::count_if(text.begin(), text.end(), continues));
}

std::string shortened(std::string_view text, std::size_t width) {
  if (text_width(text) <= width) return std::string(text);
  std::size_t end = 0;
  for (std::size_t kept = 1; kept < width; ++kept) {
    for (++end; continues(text[end]);) ++end;
  }
  return std::string(text.substr(0, end)) + "…";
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
    } else {
      const bool special = std::string_view("\\`*[]|~#$").find(letter) != std::string_view::npos;
      if (special || (letter == '_' && !inside_word(line, at))) result += '\\';
      result += letter;
    }
  }
  return result;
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
