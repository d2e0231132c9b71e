#include "config/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <type_traits>

#include "base/core/names.hpp"
#include "config/keys.hpp"

namespace fp8bench {
namespace {

using config::Key;

std::optional<FieldValue> field_of(const Key& key, const Operation& operation, const Case& spec) {
  return key.get != nullptr && key.serves(operation) ? key.get(spec) : std::nullopt;
}

// In alphabetical order.
std::vector<const Key*> id_keys() {
  std::vector<const Key*> keys;
  for (const Key& key : config::all_keys()) {
    if (key.in_id && key.get != nullptr) keys.push_back(&key);
  }
  std::sort(keys.begin(), keys.end(),
            [](const Key* left, const Key* right) { return left->field_name() < right->field_name(); });
  return keys;
}

std::string sizes_text(const std::vector<int64_t>& sizes) {
  std::string text;
  for (const int64_t size : sizes) text.append(text.empty() ? "" : "x").append(std::to_string(size));
  return text;
}

}  // namespace

CaseFields describe(const Case& spec) {
  const Operation& operation = operation_named(spec.op);
  CaseFields fields;
  for (const Key& key : config::all_keys()) {
    if (auto value = field_of(key, operation, spec)) fields.emplace_back(key.field_name(), std::move(*value));
  }
  return fields;
}

std::string value_text(const FieldValue& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
          return sizes_text(held);
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

std::string case_id(const Case& spec, IdExtras extras) {
  static const std::vector<const Key*> kKeys = id_keys();
  const Operation& operation = operation_named(spec.op);
  const std::string shape = sizes_text(operation.sizes(spec));
  std::string id = fmt::format("{}/{}/{}/{}", spec.op, shape, name_of(spec.granularity), name_of(spec.dtype));
  for (const Key* key : kKeys) {
    if ((key->name == "target_sm" && !extras.target_sm) || (key->name == "model" && !extras.model)) continue;
    const std::optional<FieldValue> value = field_of(*key, operation, spec);
    if (value && value != (key->implied != nullptr ? key->implied(spec) : key->default_value)) {
      id += fmt::format("/{}={}", key->field_name(), value_text(*value));
    }
  }
  return id;
}

}  // namespace fp8bench
