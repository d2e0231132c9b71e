// JSON between text and trees. The parsers throw InputError with the cause; the caller adds the file's name.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace fp8bench {

using Json = nlohmann::ordered_json;

// The outer `levels` get a line for each member and a final line break, and deeper ones stay on their line.
// Invalid UTF-8 becomes U+FFFD.
std::string json_text(const Json& json, int levels = 0);

// `json` as text, in a fraction of the tree's memory. json_text() gives each item of a list of these a line,
// if what holds the list is within its `levels`.
Json json_line(const Json& json);

Json parse_json(std::string_view text);

// Only the outermost object's plain values under `keys`. It reads no further than the last of them.
Json peek_json(std::string_view text, const std::vector<std::string>& keys);

// For a large file: each item of the list under the keys `path` goes to `take` and not into the tree, so
// memory holds no second copy of it. Objects in any other list, or more than two deep, are passed over.
Json parse_json_taking(std::string_view text, const std::vector<std::string>& path,
                       const std::function<void(const Json&)>& take);

}  // namespace fp8bench
