// Small operations on names and messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fp8bench {

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");

std::string lower_case(std::string text);

// Shell-style matching, in which `*` also matches `/`.
bool glob_matches(const std::string& pattern, const std::string& text);

// The choice with the least edit distance to `word`. `choices` is not empty.
std::string nearest_choice(std::string_view word, const std::vector<std::string>& choices);

// Such as "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace fp8bench
