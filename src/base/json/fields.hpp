// Structs as JSON, both ways, from one list of their keys. A struct joins in with a function beside it:
//
//   void fields(Either<Shard> auto& it, auto& field) { field("index", it.index)("count", it.count); }
//
// Members may be text, flags, integers and doubles from 0 up, enums with names (core/names.hpp), such
// structs, and optionals, vectors and maps of these. Unknown keys are passed over, and a null counts as
// absent.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <map>
#include <optional>
#include <type_traits>

#include "base/core/case_fields.hpp"
#include "base/core/errors.hpp"
#include "base/core/json_text.hpp"
#include "base/core/names.hpp"
#include "base/json/text.hpp"

namespace fp8bench {

// T, const or not.
template <class Given, class T>
concept Either = std::same_as<std::remove_const_t<Given>, T>;

template <class T, template <class...> class Template>
inline constexpr bool kIsA = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

// A whole number has no fraction, and one that is not finite is null.
Json json_of(double number);
Json json_of(const CaseFields& fields);
Json json_of(const JsonText& value);
template <class T>
Json json_of(const T& value);

// Each throws InputError, which names `key`.
[[noreturn]] void refuse_key(std::string_view key, std::string_view cause);
void read_json(const Json& json, const char* key, std::string& text);
void read_json(const Json& json, const char* key, bool& flag);
void read_json(const Json& json, const char* key, double& number);
void read_json(const Json& json, const char* key, CaseFields& fields);
void read_json(const Json& json, const char* key, JsonText& value);
template <class T>
void read_json(const Json& json, const char* key, T& value);

// The `field` that reads. It leaves a member as it is where its key may be absent, and is.
class FieldReader {
 public:
  FieldReader(const Json& object, const char* name);

  // The key must be there, unless the member is an optional.
  template <class T>
  FieldReader& operator()(const char* key, T& member) {
    if (const Json* value = find(key, !kIsA<T, std::optional>)) read_json(*value, key, member);
    return *this;
  }
  // The key is always written, but a file may lack it.
  FieldReader& or_default(const char* key, auto& member) {
    if (const Json* value = find(key, false)) read_json(*value, key, member);
    return *this;
  }
  // Likewise, where a file without the key means `otherwise`.
  FieldReader& or_else(const char* key, auto& member, const auto& otherwise) {
    member = otherwise;
    return or_default(key, member);
  }
  // The key is left out for 0, false and what is empty.
  FieldReader& if_set(const char* key, auto& member) { return or_default(key, member); }
  // The key is written for other programs, and never read.
  FieldReader& derived(const char* /*key*/, const auto& /*value*/) { return *this; }
  // A rule on the members that were read before it.
  void require(bool holds, const char* cause) const {
    if (!holds) refuse_key(name_, cause);
  }

  [[nodiscard]] const Json* find(const char* key, bool required) const;

 private:
  const Json& object_;
  const char* name_;
};

// The `field` that writes.
struct FieldWriter {
  Json json = Json::object();

  FieldWriter& add(const char* key, Json value);  // unless it is null
  FieldWriter& operator()(const char* key, const auto& member) { return add(key, json_of(member)); }
  FieldWriter& or_default(const char* key, const auto& member) { return (*this)(key, member); }
  FieldWriter& or_else(const char* key, const auto& member, const auto& /*otherwise*/) {
    return (*this)(key, member);
  }
  template <class T>
  FieldWriter& if_set(const char* key, const T& member) {
    return member == T{} ? *this : (*this)(key, member);
  }
  FieldWriter& derived(const char* key, const auto& value) { return (*this)(key, value); }
  void require(bool /*holds*/, const char* /*cause*/) const {}
};

template <class T>
Json json_of(const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_convertible_v<T, std::string_view>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (kIsA<T, std::optional>) {
    return value ? json_of(*value) : Json();
  } else if constexpr (kIsA<T, std::map>) {
    Json object = Json::object();
    for (const auto& [name, item] : value) object[name] = json_of(item);
    return object;
  } else if constexpr (requires { value.begin(); }) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(json_of(item));
    return list;
  } else {
    FieldWriter field;
    fields(value, field);
    return std::move(field.json);
  }
}

template <class T>
void read_json(const Json& json, const char* key, T& value) {
  if constexpr (std::is_integral_v<T>) {
    double number = 0;
    read_json(json, key, number);
    if (number != std::floor(number) || number >= static_cast<double>(std::numeric_limits<T>::max()))
      refuse_key(key, "must be a whole number of ordinary size");
    value = json.get<T>();
  } else if constexpr (std::is_enum_v<T>) {
    std::string name;
    read_json(json, key, name);
    const std::optional<T> known = from_name<T>(name);
    if (!known) refuse_key(key, "has the unknown value \"" + name + "\"");
    value = *known;
  } else if constexpr (kIsA<T, std::optional>) {
    read_json(json, key, value.emplace());
  } else if constexpr (kIsA<T, std::map>) {
    if (!json.is_object()) refuse_key(key, "must be an object");
    for (const auto& [name, item] : json.get_ref<const Json::object_t&>()) read_json(item, key, value[name]);
  } else if constexpr (kIsA<T, std::vector>) {
    if (!json.is_array()) refuse_key(key, "must be a list");
    value = T(json.size());
    for (std::size_t at = 0; at < value.size(); ++at) read_json(json[at], key, value[at]);
  } else {
    FieldReader field(json, key);
    fields(value, field);
  }
}

// A long list, kept as its items' text.
template <class T>
Json json_lines(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(json_line(json_of(item)));
  return list;
}

// The inverse of json_text(json_of(value)). `source` names the text in messages.
template <class T>
T from_json_text(std::string_view text, const std::string& source = "a worker's message") {
  T value{};
  naming(source, [&] { read_json(parse_json(text), "report", value); });
  return value;
}

}  // namespace fp8bench
