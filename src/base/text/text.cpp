#include "base/text/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>
#include <utility>

namespace fp8bench {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string joined_with(std::vector<std::string> parts, std::string_view conjunction) {
  const std::string last = parts.back();
  parts.pop_back();
  return parts.empty() ? last : fmt::format("{} {} {}", joined(parts), conjunction, last);
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool glob_matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::string nearest_choice(std::string_view word, const std::vector<std::string>& choices) {
  constexpr std::size_t kLongestCompared = 64;
  word = word.substr(0, kLongestCompared);
  return *std::min_element(choices.begin(), choices.end(), [&](const auto& left, const auto& right) {
    return edit_distance(word, left) < edit_distance(word, right);
  });
}

std::optional<std::string> likely_choice(std::string_view word, const std::vector<std::string>& choices) {
  constexpr std::size_t kLettersPerSlip = 3;
  constexpr std::size_t kLongestWord = 64;
  const std::size_t letters = word.size() - std::ranges::count(word, '-');
  if (word.size() > kLongestWord) return std::nullopt;
  const std::string nearest = nearest_choice(word, choices);
  if (edit_distance(word, nearest) <= std::max<std::size_t>(1, letters / kLettersPerSlip)) return nearest;
  const auto related = std::ranges::find_if(choices, [&](const std::string& choice) {
    return std::ranges::is_permutation(word, choice) ||
           (letters >= kLettersPerSlip && choice.starts_with(word));
  });
  return related == choices.end() ? std::nullopt : std::optional(*related);
}

std::string did_you_mean(const std::optional<std::string>& choice, std::string_view quote) {
  return choice ? fmt::format("; did you mean {0}{1}{0}?", quote, *choice) : ".";
}

std::optional<std::size_t> whole_number(std::string_view digits) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return value;
}

bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == std::string::npos; }

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string digest_of(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

}  // namespace fp8bench
