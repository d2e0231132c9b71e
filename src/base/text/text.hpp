// Small operations on names and messages.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fp8bench {

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");

// Such as "a, b or c". `parts` is not empty.
std::string joined_with(std::vector<std::string> parts, std::string_view conjunction);

std::string lower_case(std::string text);

// Shell-style matching, in which `*` also matches `/`.
bool glob_matches(const std::string& pattern, const std::string& text);

// The fewest letters to add, drop or replace.
std::size_t edit_distance(std::string_view from, std::string_view to);

// The choice with the least edit distance to `word`. `choices` is not empty.
std::string nearest_choice(std::string_view word, const std::vector<std::string>& choices);

// The nearest choice if `word` is plausibly a slip for it, or the start of it. A guess from afar would
// mislead.
std::optional<std::string> likely_choice(std::string_view word, const std::vector<std::string>& choices);

// Ends a sentence that refuses a word: with "; did you mean 'CHOICE'?", or with a full stop if there is no
// choice.
std::string did_you_mean(const std::optional<std::string>& choice, std::string_view quote = "'");

// Nothing for anything but digits.
std::optional<std::size_t> whole_number(std::string_view digits);

// Whether it has only hexadecimal digits, in lower case.
bool is_hex(std::string_view text);

// Such as "1 case" and "2 cases".
std::string counted(std::size_t count, std::string_view noun);

// 16 hexadecimal digits that tell contents apart. They do not resist an attacker.
std::string digest_of(std::string_view bytes);

// Such as "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace fp8bench
