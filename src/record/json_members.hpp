// Reads saved JSON into records. It is slow to compile, so only readers' .cpp files include it.
// A record joins in with a read() overload in namespace fp8bench itself, where argument-dependent lookup
// finds it.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/names.hpp"
#include "gate/gate.hpp"
#include "record/record.hpp"

namespace fp8bench {

using Json = nlohmann::ordered_json;

// Everything here throws InputError with the cause; the caller adds the file's name.
Json parse_json(std::string_view text);

[[noreturn]] void refuse(std::string_view key, std::string_view cause);

void read(const Json& json, const char* key, std::string& text);
void read(const Json& json, const char* key, bool& flag);
void read(const Json& json, const char* key, double& number);  // 0 or more
void read(const Json& json, const char* key, CaseFields& fields);
void read(const Json& json, const char* key, std::map<std::string, std::string>& texts);
void read(const Json& json, const char* key, ToolInfo& tool);
void read(const Json& json, const char* key, MeanChange& mean);
void read(const Json& json, const char* key, RowChange& row);
void read(const Json& json, const char* key, Comparison& comparison);  // all but its changes

template <std::integral T>
void read(const Json& json, const char* key, T& count) {
  double number = 0;
  read(json, key, number);
  if (number != std::floor(number) || number >= static_cast<double>(std::numeric_limits<T>::max())) {
    refuse(key, "must be a whole number of ordinary size");
  }
  count = json.get<T>();
}

template <class Enum, class = decltype(names_of(Enum{}))>
void read(const Json& json, const char* key, Enum& value) {
  std::string name;
  read(json, key, name);
  const std::optional<Enum> known = from_name<Enum>(name);
  if (!known) refuse(key, "has the unknown value \"" + name + "\"");
  value = *known;
}

template <class T>
void read(const Json& json, const char* key, std::vector<T>& items) {
  if (!json.is_array()) refuse(key, "must be a list");
  items.reserve(json.size());
  for (const Json& item : json) read(item, key, items.emplace_back());
}

template <class T>
void read(const Json& json, const char* key, std::optional<T>& value) {
  read(json, key, value.emplace());
}

// The members of one object. A null counts as absent.
class Members {
 public:
  Members(const Json& object, std::string_view name);

  [[nodiscard]] const Json* find(const char* key) const;
  void require(std::initializer_list<const char*> keys) const;

  // Leaves the target as it is where the key is absent.
  template <class T>
  const Members& get(const char* key, T& target) const {
    if (const Json* value = find(key)) read(*value, key, target);
    return *this;
  }

 private:
  const Json& object_;
};

}  // namespace fp8bench
