// What `bringup`, `fleet` and `report` share.
#pragma once

#include <string_view>
#include <vector>

#include "commands/bringup/json.hpp"
#include "commands/cli/output.hpp"

namespace fp8bench {

// Under `strict` a warning fails.
inline Ruling ruling_of(bringup::Grade grade, bool strict) {
  if (grade == bringup::Grade::undecided) return Ruling::undecided;
  return grade == bringup::Grade::pass || (grade == bringup::Grade::warn && !strict) ? Ruling::passed
                                                                                     : Ruling::failed;
}

inline bool is_bringup_kind(std::string_view kind) {
  return kind == bringup::kNodeKind || kind == bringup::kFleetKind || kind == bringup::kBaselineKind;
}

struct Rendered {
  Ruling strict_ruling;
  bool written;
};

// Renders one bring-up report, fleet view or baseline, or several bring-up reports as a fleet.
Rendered report_bringup(const std::vector<SavedReport>& saved, const Output& output);

// The value of --expect-model. Throws InputError where any name would fit it.
std::string parse_expected_model(const std::string& text);

}  // namespace fp8bench
