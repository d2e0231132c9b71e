// The keys of configs and of files' claims. One row gives a key's parsing, flags, help, schema and place in
// ids.
#pragma once

#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/case_fields.hpp"
#include "config/plan.hpp"
#include "ops/operation.hpp"

namespace fp8bench::config {

// The object of a config in which a key is written. No config has the last two: a `claim` is only made of a
// file that `check` reads, and a `derived` key is only a field of cases.
enum class Scope : std::uint8_t { sweep, top, timing, tolerance, claim, derived };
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
  names,  // with commas between them
  path,
  object
};

// Sets of the sizes M, N and K.
inline constexpr unsigned kM = 1;
inline constexpr unsigned kN = 2;
inline constexpr unsigned kK = 4;

// A key as a flag of `check`, and in a dump's metadata.
struct ClaimRow {
  std::string_view help;    // where it is not the key's own
  bool of_all_ops = false;  // and not only of those that list it
  // Throws InputError, which opens with `where`.
  void (*read)(Claim&, std::string_view text, std::string_view where) = nullptr;
  std::optional<std::string> (*text)(const Claim&) = nullptr;
};

struct Key {
  using Getter = std::optional<FieldValue> (*)(const Case&);

  std::string_view name;
  std::string_view help;
  Scope scope = Scope::sweep;
  Role role = Role::axis;
  Type type = Type::integer;
  bool of_some_ops = false;                // those that list it in their keys()
  bool defines_result = false;             // it says what is computed, and so the library takes it too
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
  std::optional<ClaimRow> claim;

  [[nodiscard]] bool is_in_configs() const { return scope < Scope::claim; }
  [[nodiscard]] bool is_claim_of(const Operation& op) const {
    return claim && (claim->of_all_ops || op.takes(name) || std::ranges::count(op.claims, name) > 0);
  }
  [[nodiscard]] bool serves(const Operation& op) const { return !of_some_ops || op.takes(name); }
  // The names of the operations that it serves, such as "gemm and linear".
  [[nodiscard]] std::string served(std::string_view conjunction) const;
  // The same for those whose files may claim it.
  [[nodiscard]] std::string claimed_of() const;
  [[nodiscard]] std::string_view field_name() const { return field.empty() ? name : field; }
  // Such as "--weight-format".
  [[nodiscard]] std::string flag() const;
  [[nodiscard]] bool is_flag_of_run() const {
    return scope == Scope::sweep || scope == Scope::timing || type == Type::device;
  }
};

// In the order of the help, of a case's fields, and of a sweep's loops from the outermost.
const std::vector<Key>& all_keys();
// `name` is canonical.
const Key& key_named(std::string_view name);

}  // namespace fp8bench::config
