// Says in words where a result is wrong, and in what pattern.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/jobs.hpp"

namespace fp8bench {

// `facts` has misses. `wrong_tiles` are the row-major indices of the 128 x 128 tiles that hold them. `noun`
// names what was surveyed, in the plural.
std::string describe_misses(const Facts& facts, const Extent& extent, const std::vector<int64_t>& wrong_tiles,
                            std::string_view noun);

// The same for a survey that found misses, which is run once more to find the tiles.
std::string diagnose(Backend& backend, const Extent& extent, std::string_view noun,
                     const std::function<Facts(const TileMarks&)>& survey);

template <class Survey>
std::string diagnose_survey(Backend& backend, Survey survey, std::string_view noun) {
  return diagnose(backend, survey.extent(), noun, [&](const TileMarks& tiles) {
    survey.tiles = tiles;
    return backend.run({survey});
  });
}

}  // namespace fp8bench
