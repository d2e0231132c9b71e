// A case as reports and plans show it: named values, in order. Keys that this version does not know survive.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace fp8bench {

using FieldValue = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>>;
using CaseFields = std::vector<std::pair<std::string, FieldValue>>;

// The value of `key`, or `otherwise` where it is absent or of another type.
template <class T>
T field_or(const CaseFields& fields, std::string_view key, T otherwise) {
  for (const auto& [name, value] : fields) {
    if (const T* found = std::get_if<T>(&value); found != nullptr && name == key) return *found;
  }
  return otherwise;
}

}  // namespace fp8bench
