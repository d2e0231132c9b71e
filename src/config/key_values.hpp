// The forms that a key's value takes: scalars, lists, ranges and shapes, in JSON or as a flag's text.
#pragma once

#include <string>
#include <vector>

#include "config/keys.hpp"
#include "config/source.hpp"

namespace fp8bench::config {

// For a key of any type but `object`.
std::vector<FieldValue> read_values(const Key& key, const Node& node);

// For each member of `object`, the index in `names` of its key. An unknown or repeated key is an error.
std::vector<std::size_t> match_members(const Node& object, const std::vector<std::string>& names);

// The JSON that the uses of a key's flag stand for.
Node flag_node(const Key& key, const std::vector<std::string>& uses);

[[noreturn]] void refuse_too_many_cases(const Node& where);

}  // namespace fp8bench::config
