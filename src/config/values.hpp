// Single values, in every spelling that configs accept. `where` opens the message of the InputError that bad
// text gives, as in parse_choice<Recipe>("vlm", "--recipe").
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/names.hpp"
#include "config/plan.hpp"

namespace fp8bench {

// The index in `names` of the one that `text` means.
std::size_t parse_name(std::string_view text, const std::vector<std::string>& names, std::string_view where);

template <class Enum>
std::vector<std::string> all_names() {
  std::vector<std::string> names;
  for (const Named<Enum>& each : names_of(Enum{})) names.emplace_back(each.name);
  return names;
}

// For any enum of core/names.hpp. `per_channel` gives Granularity::row.
template <class Enum>
Enum parse_choice(std::string_view text, std::string_view where) {
  static const std::vector<std::string> kNames = all_names<Enum>();
  return names_of(Enum{})[parse_name(text, kNames, where)].value;
}

bool parse_bool(std::string_view text, std::string_view where);
// Takes 4096, 4096.0 and 4.096e3.
std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most,
                           std::string_view where);
// A finite number, 0 or more.
double parse_number(std::string_view text, std::string_view where);
// Takes 5% and 5, and returns the share.
double parse_percentage(std::string_view text, std::string_view where);
// Takes 4096, 60GB and 1.5 GiB.
std::int64_t parse_bytes(std::string_view text, std::string_view where);
// Takes 90, 9.0, sm_90 and sm90a.
int parse_sm(std::string_view text, std::string_view where);
// A GPU's UUID, or the start of one, as the driver writes it. Empty if the text is neither.
std::string as_uuid(std::string_view text);
DeviceChoice parse_device(std::string_view text, std::string_view where);

ScaleChoice parse_scale(std::string_view text, std::string_view where);

}  // namespace fp8bench
