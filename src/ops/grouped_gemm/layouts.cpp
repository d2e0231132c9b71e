#include "ops/grouped_gemm/layouts.hpp"

#include <fmt/format.h>

#include "base/core/errors.hpp"
#include "base/core/routing.hpp"

namespace fp8bench {

std::string counts_name(ExpertLayout layout) {
  return layout == ExpertLayout::packed    ? "offsets"
         : layout == ExpertLayout::aligned ? "m_indices"
                                           : "masked_m";
}

int64_t rows_with_padding(ExpertLayout layout, const std::vector<int64_t>& counts) {
  if (layout == ExpertLayout::masked)
    return round_up(load_of(counts).most_rows, kExpertAlignment) * static_cast<int64_t>(counts.size());
  int64_t rows = 0;
  for (const int64_t count : counts)
    rows += layout == ExpertLayout::aligned ? round_up(count, kExpertAlignment) : count;
  return rows;
}

std::vector<std::int32_t> encode_counts(ExpertLayout layout, const std::vector<int64_t>& counts) {
  std::vector<std::int32_t> values;
  for (std::size_t expert = 0; expert < counts.size(); ++expert) {
    const auto count = static_cast<std::int32_t>(counts[expert]);
    if (layout == ExpertLayout::aligned) {
      values.insert(values.end(), count, static_cast<std::int32_t>(expert));
      values.resize(round_up(values.size(), kExpertAlignment), kNoExpert);
    } else {
      values.push_back(layout == ExpertLayout::packed && expert > 0 ? values.back() + count : count);
    }
  }
  return values;
}

std::vector<ExpertRun> decode_counts(ExpertLayout layout, const std::vector<std::int32_t>& values,
                                     int experts, int64_t rows) {
  std::vector<ExpertRun> runs;
  for (int index = 0; index < std::ssize(values); ++index) {
    const int value = values[index];
    const auto require = [&](bool holds, const char* otherwise, int64_t limit = 0) {
      if (holds) return;
      throw InputError(fmt::format("{}[{}] is {}, {}", counts_name(layout), index, value,
                                   fmt::format(fmt::runtime(otherwise), limit)));
    };
    if (layout == ExpertLayout::aligned) {
      require(value >= kNoExpert && value < experts, "but must be an expert below {}, or -1 for padding",
              experts);
      if (value == kNoExpert) continue;
      if (index == 0 || values[index - 1] != value) runs.push_back({value, index, 0});
      ++runs.back().rows;
      continue;
    }
    require(value >= 0, "which is negative");
    if (layout == ExpertLayout::masked) {
      require(value <= rows / experts, "over the {} rows that an expert has in x", rows / experts);
      if (value > 0) runs.push_back({index, index * (rows / experts), value});
    } else {
      const int first = index == 0 ? 0 : values[index - 1];
      require(value >= first, "less than the {} before it; offsets are the experts' ends, not their counts",
              first);
      require(value <= rows, "past the {} rows of x", rows);
      if (value > first) runs.push_back({index, first, value - first});
    }
  }
  return runs;
}

}  // namespace fp8bench
