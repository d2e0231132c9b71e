// Keys with their checked values, from a config's objects and from flags.
#pragma once

#include <deque>
#include <vector>

#include "config/keys.hpp"
#include "config/source.hpp"

namespace fp8bench::config {

// Where a key was given. A later level overrides an earlier one.
enum class Level : std::uint8_t { top, sweep, flag };

struct Assignment {
  const Key* key = nullptr;  // in an object, the member's
  FieldValue value;
};

struct Setting {
  const Key* key = nullptr;
  const Node* node = nullptr;
  Level level = Level::top;
  std::vector<Assignment> values;  // with ranges expanded; none where null unsets the key
};

using Settings = std::vector<Setting>;

// The setting of this key, or null.
const Setting* find(const std::vector<const Setting*>& settings, std::string_view name);

// The member `sweeps` of a config's top level, or null.
const Node* find_sweeps(const Node& top);
// The keys of the top level or of one sweep.
Settings read_settings(const Node& object, Level level);
// The settings point into `sources`, to which the flags' values are added.
Settings read_flags(const PlanRequest& request, std::deque<Source>& sources);

}  // namespace fp8bench::config
