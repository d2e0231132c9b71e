// The keys of the config language. One row gives a key's parsing, flag, help, schema and place in ids.
#pragma once

#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/plan.hpp"
#include "core/case_fields.hpp"
#include "ops/operation.hpp"

namespace fp8bench::config {

// The object in which a key is written. A `derived` key is never written: it is only a field of cases.
enum class Scope : std::uint8_t { sweep, top, timing, tolerance, derived };
// Several values of an `axis` give several cases; those of a `list` are taken together.
enum class Role : std::uint8_t { axis, list, single };
enum class Type : std::uint8_t {
  integer,
  number,
  boolean,
  choice,
  shape,
  scale,
  sm,
  contender,
  device,
  text,
  path,
  object
};

// Sets of the sizes M, N and K.
inline constexpr unsigned kM = 1;
inline constexpr unsigned kN = 2;
inline constexpr unsigned kK = 4;

struct Key {
  using Getter = std::optional<FieldValue> (*)(const Case&);

  std::string_view name;
  std::string_view help;
  Scope scope = Scope::sweep;
  Role role = Role::axis;
  Type type = Type::integer;
  bool of_some_ops = false;                // those that list it in their keys()
  std::string_view needs;                  // a key without which this one means nothing
  unsigned sizes = 0;                      // those that it gives
  std::vector<std::string_view> replaces;  // other keys whose values it gives
  std::vector<std::string>
      choices;             // of a choice, whose value is its name as written; or an integer's only values
  int64_t least = 0;       // of an integer, or of a shape's rank
  int64_t most = INT_MAX;  // likewise, and of a number
  Scope members = Scope::derived;  // of an object
  std::string_view field;          // its name in a case and in an id, if not `name`
  bool in_id = true;               // as /field=value, where it is off its default
  std::optional<FieldValue> default_value;
  Getter implied = nullptr;  // a default that depends on the case
  Getter get = nullptr;
  void (*set)(Draft&, const FieldValue&) = nullptr;
  void (*set_plan)(Plan&, const FieldValue&) = nullptr;

  [[nodiscard]] bool serves(const Operation& op) const { return !of_some_ops || op.takes(name); }
  // The names of the operations that it serves, such as "gemm and linear".
  [[nodiscard]] std::string served(std::string_view conjunction) const;
  [[nodiscard]] std::string_view field_name() const { return field.empty() ? name : field; }
  // Such as "--weight-format"; empty for a key without a flag.
  [[nodiscard]] std::string flag() const;
};

// In the order of the help, of a case's fields, and of a sweep's loops from the outermost.
const std::vector<Key>& all_keys();
// `name` is canonical.
const Key& key_named(std::string_view name);

}  // namespace fp8bench::config
