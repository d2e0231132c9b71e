// What a whole report comes to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/core/names.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

// From the best to the worst, so std::max joins two. They are the exit codes 0, 3 and 1.
enum class Ruling : std::uint8_t { passed, undecided, failed };

constexpr auto names_of(Ruling /*tag*/) {
  using enum Ruling;
  return named<Ruling>({{passed, "passed"}, {undecided, "undecided"}, {failed, "failed"}});
}

inline constexpr const char* kDisturbedRun = "something else used the GPU during timing";

struct RunRuling {
  Ruling ruling = Ruling::passed;
  std::string reason;  // unless it passed
};

// A wrong result fails. Rows are undecided if one is an error or no case ran, and under `strict` if one is
// disturbed or any kernel but a baseline was skipped. A case in which only a baseline ran has not run, unless
// it has no other contender. `allow_declined` excuses the skips that plug-ins asked for.
RunRuling rule_on_rows(const std::vector<Row>& rows, bool strict, bool allow_declined = false);

// A report is undecided too if it is incomplete, if a plug-in ran no case, or under `strict` if it fell back
// to the CPU.
RunRuling rule_on_run(const Report& report, bool strict, bool allow_declined = false);

}  // namespace fp8bench
