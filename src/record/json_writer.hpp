// Writes JSON as it goes, without building a tree.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace fp8bench {

// The outer `indented_levels` get a line for each member, and deeper ones stay on their line. Invalid UTF-8
// becomes U+FFFD, and a number that is not finite becomes null.
class JsonWriter {
 public:
  explicit JsonWriter(int indented_levels = 2) : indented_levels_(indented_levels) {}

  JsonWriter& begin_object() { return open('{', '}'); }
  JsonWriter& begin_array() { return open('[', ']'); }
  JsonWriter& end();
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      return literal(number ? "true" : "false");
    } else {
      return literal(std::to_string(number));
    }
  }
  template <class T>
  JsonWriter& value(const std::vector<T>& items) {
    begin_array();
    for (const T& item : items) value(item);
    return end();
  }

  template <class T>
  JsonWriter& member(std::string_view name, const T& content) {
    return key(name).value(content);
  }
  // An absent value leaves its key out.
  template <class T>
  JsonWriter& member(std::string_view name, const std::optional<T>& content) {
    return content ? member(name, *content) : *this;
  }

  // The text so far. An indented document ends with a line break.
  std::string take();

 private:
  JsonWriter& open(char opener, char closer);
  JsonWriter& literal(std::string_view text);
  void separate();
  void break_line();
  [[nodiscard]] bool indents() const { return static_cast<int>(closers_.size()) <= indented_levels_; }

  int indented_levels_;
  std::string text_;
  std::string closers_;
  bool first_ = true;  // nothing is in the innermost container yet
  bool after_key_ = false;
};

}  // namespace fp8bench
