// What the documents of a node and of a fleet have in common.
#pragma once

#include <string>
#include <utility>

#include "base/core/names.hpp"
#include "commands/bringup/record.hpp"
#include "report/render/document.hpp"

namespace fp8bench::bringup {

inline doc::Tone tone_of(Grade grade) {
  using enum doc::Tone;
  return grade == Grade::pass ? good : grade == Grade::fail ? bad : warning;
}

inline doc::Cell cell_of(Grade grade) { return {std::string(name_of(grade)), {}, tone_of(grade)}; }

inline doc::Cell percent(std::optional<double> share) {
  return share ? doc::number(100 * *share, 1, "%") : doc::Cell{};
}

// A warning passes, with its reasons in the test's output.
inline doc::TestCase test_of(std::string suite, std::string name, Grade grade, const std::string& text) {
  const Status result = grade == Grade::fail        ? Status::fail
                        : grade == Grade::undecided ? Status::error
                                                    : Status::pass;
  return {std::move(suite), std::move(name), result, result == Status::pass ? "" : text,
          grade == Grade::warn ? "WARN: " + text : text};
}

}  // namespace fp8bench::bringup
