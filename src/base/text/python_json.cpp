#include "base/text/python_json.hpp"

#include <algorithm>
#include <string_view>

namespace fp8bench {
namespace {

// Of the string or comment that `rest` starts with, or else 1.
std::size_t opaque_length(std::string_view rest) {
  if (rest.starts_with("//")) return std::min(rest.find('\n'), rest.size());
  if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size()) + 2;
  if (!rest.starts_with('"')) return 1;
  std::size_t end = 1;
  while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2 : 1;
  return end + 1;
}

}  // namespace

std::string with_finite_numbers(std::string json) {
  for (std::size_t at = 0; at < json.size(); at += opaque_length(std::string_view(json).substr(at))) {
    for (const std::string_view word : {"Infinity", "NaN"}) {
      if (json.compare(at, word.size(), word) == 0)
        json.replace(at, word.size(), "0." + std::string(word.size() - 2, '0'));
    }
  }
  return json;
}

}  // namespace fp8bench
