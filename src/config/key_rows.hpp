// Builds a row of the table of keys from the member that it stands for.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <type_traits>

#include "base/core/routing.hpp"
#include "base/text/text.hpp"
#include "config/describe.hpp"
#include "config/keys.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"

namespace fp8bench::config::key_rows {

using Value = const FieldValue&;
using Field = std::optional<FieldValue>;

inline const Case& defaults() {
  static const Case kDefaults;
  return kDefaults;
}

inline const std::string& text(Value value) { return std::get<std::string>(value); }

template <class T>
T from_value(Value value) {
  if constexpr (std::is_enum_v<T>) {
    return parse_choice<T>(text(value), "");
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
    return std::get<T>(value);
  } else if constexpr (std::is_same_v<T, float>) {
    return static_cast<float>(std::get<double>(value));
  } else {
    return static_cast<T>(std::get<int64_t>(value));
  }
}

template <class T>
FieldValue to_value(T value) {
  if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
    return value;
  } else if constexpr (std::is_same_v<T, float>) {
    // By way of its shortest text, so that the float nearest 0.37 is shown as 0.37.
    return std::isfinite(value) ? parse_number(fmt::format("{}", value), "") : double{value};
  } else {
    return static_cast<int64_t>(value);
  }
}

template <class T>
void describe_type(Key& key, T default_value) {
  key.default_value = to_value(default_value);
  if constexpr (std::is_same_v<T, bool>) key.type = Type::boolean;
  if constexpr (std::is_floating_point_v<T>) key.type = Type::number;
  if constexpr (std::is_enum_v<T>) {
    key.type = Type::choice;
    if (key.choices.empty()) key.choices = all_names<T>();
  }
}

// Fills in what the row of a member of Case leaves open.
template <auto Member>
Key member(Key key) {
  using T = std::remove_cvref_t<decltype(defaults().*Member)>;
  describe_type(key, defaults().*Member);
  if (key.sizes != 0) key.default_value.reset();
  key.get = [](const Case& spec) -> Field { return to_value(spec.*Member); };
  if (key.set == nullptr)
    key.set = [](Draft& draft, Value value) { draft.spec.*Member = from_value<T>(value); };
  return key;
}

// The same for a member of a part of Case that only some operations use.
template <auto Part, auto Member>
Key of_part(Key key) {
  using T = std::remove_cvref_t<decltype(defaults().*Part.*Member)>;
  describe_type(key, defaults().*Part.*Member);
  key.of_some_ops = true;
  if (key.get == nullptr) key.get = [](const Case& spec) -> Field { return to_value(spec.*Part.*Member); };
  key.set = [](Draft& draft, Value value) { draft.spec.*Part.*Member = from_value<T>(value); };
  return key;
}

// Lets a file claim the key, as this member of its Claim.
template <auto Member>
Key claimed(Key key, ClaimRow row = {}) {
  using T = typename std::remove_cvref_t<decltype(Claim{}.*Member)>::value_type;
  row.read = [](Claim& claim, std::string_view text, std::string_view where) {
    if constexpr (std::is_enum_v<T>) {
      claim.*Member = parse_choice<T>(text, where);
    } else if constexpr (std::is_same_v<T, bool>) {
      claim.*Member = parse_bool(text, where);
    } else {
      claim.*Member = static_cast<float>(parse_number(text, where));
    }
  };
  row.text = [](const Claim& claim) {
    return claim.*Member ? std::optional(value_text(to_value(*(claim.*Member)))) : std::nullopt;
  };
  key.claim = row;
  return key;
}

template <auto Member>
Key of_load(std::string_view name) {
  return {.name = name,
          .scope = Scope::derived,
          .of_some_ops = true,
          .in_id = false,
          .get = [](const Case& spec) -> Field { return load_of(expert_counts(spec)).*Member; }};
}

template <auto Member>
Key timing(Key key) {
  static constexpr TimingMethod kDefaults;
  using T = std::remove_cvref_t<decltype(kDefaults.*Member)>;
  describe_type(key, kDefaults.*Member);
  key.scope = Scope::timing;
  key.role = Role::single;
  key.set_plan = [](Plan& plan, Value value) { plan.timing.*Member = from_value<T>(value); };
  return key;
}

template <auto Member>
Key limit(std::string_view name, std::string_view help) {
  return {.name = name,
          .help = help,
          .scope = Scope::tolerance,
          .role = Role::single,
          .type = Type::number,
          .set = [](Draft& draft, Value value) {
            if (!draft.spec.tolerance) draft.spec.tolerance.emplace();
            *draft.spec.tolerance.*Member = std::get<double>(value);
          }};
}

template <auto Member>
Field of_layer(const Case& spec) {
  return spec.layer ? Field(*spec.layer.*Member) : Field();
}

template <auto Member>
Field tensor_name(const Case& spec) {
  const std::optional<TensorSource>& source = spec.*Member;
  return source ? Field(source->name) : Field();
}

}  // namespace fp8bench::config::key_rows
