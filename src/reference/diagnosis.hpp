// Says in words where a result is wrong, and in what pattern.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "reference/jobs.hpp"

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

}  // namespace fp8bench
