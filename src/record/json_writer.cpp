#include "record/json_writer.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "text/escape.hpp"

namespace fp8bench {

JsonWriter& JsonWriter::end() {
  const bool on_own_line = indents() && !first_;
  const char closer = closers_.back();
  closers_.pop_back();
  if (on_own_line) break_line();
  text_ += closer;
  first_ = false;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ": ";
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  literal("\"");
  for (const char letter : valid_utf8(text)) {
    if (static_cast<unsigned char>(letter) < ' ') {
      text_ += fmt::format("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') text_ += '\\';
    text_ += letter;
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return literal("null");
  std::array<char, 32> digits{};
  return literal({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

std::string JsonWriter::take() {
  if (indented_levels_ > 0) text_ += '\n';
  return std::move(text_);
}

JsonWriter& JsonWriter::open(char opener, char closer) {
  literal({&opener, 1});
  closers_ += closer;
  first_ = true;
  return *this;
}

JsonWriter& JsonWriter::literal(std::string_view text) {
  separate();
  text_ += text;
  return *this;
}

void JsonWriter::separate() {
  if (std::exchange(after_key_, false) || closers_.empty()) return;
  if (!first_) text_ += indents() ? "," : ", ";
  if (indents()) break_line();
  first_ = false;
}

void JsonWriter::break_line() {
  text_ += '\n';
  text_.append(2 * closers_.size(), ' ');
}

}  // namespace fp8bench
