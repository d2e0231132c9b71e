// What the documents of a node and of a fleet have in common.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "bringup/record.hpp"
#include "core/names.hpp"
#include "record/groups.hpp"
#include "render/document.hpp"

namespace fp8bench::bringup {

inline doc::Tone tone_of(Grade grade) {
  using enum doc::Tone;
  return std::array{good, warning, warning, bad}[static_cast<std::size_t>(grade)];
}

inline doc::Cell cell_of(Grade grade) { return {std::string(name_of(grade)), {}, tone_of(grade)}; }

inline doc::Cell percent(std::optional<double> share) {
  return share ? doc::number(100 * *share, 1, "%") : doc::Cell{};
}

// A warning passes, with its reasons in the test's output.
inline doc::TestCase test_of(std::string suite, std::string name, Grade grade, const std::string& text) {
  using enum doc::TestResult;
  const doc::TestResult result = std::array{passed, passed, error, failed}[static_cast<std::size_t>(grade)];
  return {std::move(suite), std::move(name), result, result == passed ? "" : text,
          grade == Grade::warn ? "WARN: " + text : text};
}

}  // namespace fp8bench::bringup
