// Says in words where a result is wrong, and in what pattern.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {

// The one factor, less 1, by which every non-zero scale or dequantized value is off; or 0 where none is.
double constant_gain(const Facts& facts);

// For a survey that found misses, which is run once more to find their tiles. `noun` names what was surveyed,
// in the plural. `gain` is one that is known to hold for every element, or 0.
std::string diagnose(Backend& backend, const Extent& extent, std::string_view noun, double gain,
                     const std::function<Facts(const TileMarks&)>& survey);

template <class Survey>
std::string diagnose_survey(Backend& backend, Survey survey, std::string_view noun) {
  return diagnose(backend, survey.extent(), noun, 0, [&](const TileMarks& tiles) {
    survey.tiles = tiles;
    return backend.run({survey});
  });
}

// Fails a verdict that has passed so far if the survey finds misses.
template <class Survey>
void require_right(Verdict& verdict, Backend& backend, const Survey& survey, std::string_view noun) {
  if (verdict.status != Status::pass) return;
  verdict.accuracy->mismatches = backend.run({survey}).misses.count;
  if (verdict.accuracy->mismatches == 0) return;
  verdict.accuracy->match = Match::none;
  fail(verdict, diagnose_survey(backend, survey, noun));
}

// That `found` holds the expected values, rounded to its type.
inline DequantizeSurvey same_values(const Matrix& expected, const Matrix& found, bool poisoned) {
  return {{ScaledMatrix{expected}, found}, poisoned && is_wide(found.type)};
}

}  // namespace fp8bench
