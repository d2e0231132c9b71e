#include "text/encoding.hpp"

#include <iconv.h>

#include <cstdint>

namespace fp8bench {
namespace {

using namespace std::string_view_literals;

std::optional<std::string> convert(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(3 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());  // iconv only reads it
  char* to = text.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = text.size();
  const bool converted = bytes.empty() || iconv(converter, &from, &from_left, &to, &to_left) == 0;
  iconv_close(converter);
  if (!converted) return std::nullopt;
  text.resize(text.size() - to_left);
  return text;
}

// JSON opens with an ASCII character, so its zero bytes give a wide encoding away even without a mark.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 4) return nullptr;
  if (bytes.starts_with("\0\0"sv)) return "UTF-32BE";
  if (bytes.substr(2, 2) == "\0\0"sv) return "UTF-32LE";
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return "UTF-16BE";
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return "UTF-16LE";
  return nullptr;
}

}  // namespace

std::optional<std::string> decode_text(std::string_view bytes) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const char* wide = wide_encoding(bytes);
  std::optional<std::string> text = convert(bytes, wide != nullptr ? wide : "UTF-8");
  if (!text && wide == nullptr) text = convert(bytes, "WINDOWS-1252");
  // The JSON parser would take a zero byte for the end of the text.
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  if (text->starts_with(kMark)) text->erase(0, kMark.size());
  return text;
}

}  // namespace fp8bench
