#include "numerics/judge/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace fp8bench {
namespace {

std::string shape_of(const Facts& facts, const Extent& extent, std::size_t wrong_tiles, double gain) {
  const Misses& misses = facts.misses;
  if (misses.count == 1) return "a single element";
  if (gain != 0) return fmt::format("a constant gain of {:+.3g}%", 100 * gain);
  // A few elements at the edge of a damaged region may be right by chance.
  const Extent box{misses.last_row - misses.first.row + 1, misses.last_column - misses.first_column + 1};
  const bool all_rows = box.rows * 10 >= extent.rows * 9;
  const bool all_columns = box.columns * 10 >= extent.columns * 9;
  const bool dense = misses.count * 4 >= box.rows * box.columns;
  const std::string rows = fmt::format("{} to {}", misses.first.row, misses.last_row);
  const std::string columns = fmt::format("{} to {}", misses.first_column, misses.last_column);
  if (all_rows && all_columns) return dense ? "everywhere" : "scattered";
  if (dense && all_columns) return "a band of rows, " + rows;
  const bool tile_sized =
      box.rows <= 2 * kDiagnosisTile && box.columns <= 2 * kDiagnosisTile && box.columns > 1;
  if (dense && all_rows && !(tile_sized && wrong_tiles == 1)) return "a band of columns, " + columns;
  return fmt::format("{} rows {}, columns {}", dense && tile_sized ? "one tile," : "scattered over", rows,
                     columns);
}

std::string values_of(const Misses& misses) {
  std::string text;
  const auto add = [&](int64_t count, std::string_view what) {
    if (count == 0) return;
    if (count < misses.count) {
      text += fmt::format(", {} {}", count, what);
    } else {
      text += fmt::format(", {}{}", count > 1 ? "all " : "", what);
    }
  };
  add(misses.unwritten, "never written");
  add(misses.non_finite, "NaN or infinite");
  if (misses.zeros == misses.count) add(misses.zeros, "zero");
  return text;
}

std::string place_of(const Miss& miss) {
  return fmt::format("[{}, {}]: expected {:.9g}, found {:.9g}", miss.row, miss.column, miss.expected,
                     miss.found);
}

std::string tiles_of(const Extent& extent, const std::vector<int64_t>& wrong_tiles) {
  constexpr std::size_t kMostListed = 4;
  const int64_t columns = ceil_div(extent.columns, kDiagnosisTile);
  const int64_t tiles = ceil_div(extent.rows, kDiagnosisTile) * columns;
  if (tiles == 1) return "";
  std::string text = fmt::format("; {} of {} 128x128 tiles affected", wrong_tiles.size(), tiles);
  if (std::ssize(wrong_tiles) == tiles) return text;
  for (std::size_t index = 0; index < smaller(wrong_tiles.size(), kMostListed); ++index) {
    text += fmt::format("{} ({}, {})", index == 0 ? ":" : ",", wrong_tiles[index] / columns,
                        wrong_tiles[index] % columns);
  }
  return wrong_tiles.size() > kMostListed ? text + ", ..." : text;
}

// `wrong_tiles` are the row-major indices of the 128 x 128 tiles that hold the misses.
std::string describe_misses(const Facts& facts, const Extent& extent, const std::vector<int64_t>& wrong_tiles,
                            std::string_view noun, double gain) {
  const Misses& misses = facts.misses;
  std::string text = fmt::format("{} of {} {} wrong ({}{}); first at {}", misses.count, facts.checked, noun,
                                 shape_of(facts, extent, wrong_tiles.size(), gain), values_of(misses),
                                 place_of(misses.first));
  if (misses.first.precedes(misses.worst)) text += "; worst at " + place_of(misses.worst);
  return text + tiles_of(extent, wrong_tiles);
}

}  // namespace

double constant_gain(const Facts& facts) {
  constexpr double kTwoRoundings = 0x1p-6;  // to bf16, each way
  const Misses& misses = facts.misses;
  if (misses.count < 4 || misses.count != facts.non_zero ||
      misses.zeros + misses.non_finite + misses.unwritten > 0)
    return 0;
  const double gain = facts.error_times_expected / facts.expected_squares;
  const double width = misses.most_ratio - misses.least_ratio;
  return width <= std::min(kTwoRoundings * std::fabs(1 + gain), std::fabs(gain)) ? gain : 0;
}

std::string diagnose(Backend& backend, const Extent& extent, std::string_view noun, double gain,
                     const std::function<Facts(const TileMarks&)>& survey) {
  const int64_t columns = ceil_div(extent.columns, kDiagnosisTile);
  std::vector<std::uint32_t> marks(ceil_div(extent.rows, kDiagnosisTile) * columns);
  const std::size_t bytes = marks.size() * sizeof(std::uint32_t);
  const Memory memory = backend.allocate(bytes);
  const Facts facts = survey({static_cast<std::uint32_t*>(memory.get()), columns});
  if (facts.right()) return fmt::format("the {} were wrong at one look and right at the next", noun);
  backend.copy(marks.data(), memory.get(), bytes);
  std::vector<int64_t> wrong_tiles;
  for (int64_t tile = 0; tile < std::ssize(marks); ++tile) {
    if (marks[tile] != 0) wrong_tiles.push_back(tile);
  }
  return describe_misses(facts, extent, wrong_tiles, noun, gain != 0 ? gain : constant_gain(facts));
}

}  // namespace fp8bench
