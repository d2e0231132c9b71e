#include "numerics/causes/gemm_causes.hpp"

#include <algorithm>

#include "numerics/causes/block_gains.hpp"
#include "numerics/causes/faults.hpp"

namespace fp8bench {
namespace {

struct KnownFault {
  const char* name;
  Reproduction (*replay)(const GemmExcerpt&);
  bool can_be_tiny = false;  // and so hide even inside the bound for `precise` sums
};

// The closest match is named, and of equal ones the first. A gain comes early because it claims the least:
// other faults can amount to one, and must then give the bits. The last may rest on a corner of the result.
constexpr KnownFault kKnownFaults[] = {
    {"added_twice", replay_second_addition},         {"gain", replay_gain},
    {"fast_accumulation", replay_fast_accumulation}, {"bias_missing", replay_missing_bias, true},
    {"c_overwritten", replay_overwritten_c, true},   {"format_misread", replay_other_format},
    {"k_tail_dropped", replay_dropped_tail, true},   {"k_tail_unmasked", replay_unmasked_tail, true},
    {"scale_layout", replay_other_layout},           {"scales_transposed", replay_transposed_scales},
    {"scale_zero_byte", replay_zero_byte},           {"scales_rounded", replay_rounded_scales},
    {"k_block_scale", replay_other_blocks_scale},    {"narrow_sum", replay_narrow_sum},
    {"scales_exchanged", replay_exchanged_scales},
};

const std::vector<int> kLikelySplits{1, 2, 3, 4, 8};

// This and the sizes below keep a diagnosis to about a second.
bool can_replay(const GemmInputs& inputs, const Matrix& out) {
  constexpr int64_t kLongestK = 65536;
  const Matrix& x = inputs.x.values;
  return !is_wide(x.type) && out.size() > 0 && x.columns > 0 && x.columns <= kLongestK;
}

Places places_to_replay(const Matrix& out, int64_t k) {
  constexpr int64_t kMultiplyAdds = int64_t{1} << 21;
  constexpr int64_t kLongestSide = 64;
  Places places = Places::over({0, 0, out.rows, out.columns},
                               std::clamp<int64_t>(kMultiplyAdds / k, 64, 1024), kLongestSide);
  // Only where an index is both a row's and a column's can exchanged scales be replayed.
  for (int64_t index = 1; index < std::min({out.rows, out.columns, int64_t{3}}); ++index) {
    places.rows.push_back(index);
    places.columns.push_back(index);
  }
  return places;
}

// Where the wrong elements are, which may be one tile.
Places places_to_fit(const Misses& misses, int64_t blocks) {
  const Window box{misses.first.row, misses.first_column, misses.last_row - misses.first.row + 1,
                   misses.last_column - misses.first_column + 1};
  return Places::over(box, std::max<int64_t>(blocks * 5 / 2, 256), kNowhere);
}

}  // namespace

GemmCause find_cause(Backend& backend, const GemmInputs& inputs, const Matrix& out, const Claim& claim,
                     const Misses& misses) {
  if (!can_replay(inputs, out) || misses.count == 0 || misses.unwritten > 0) return {};
  const int64_t k = inputs.x.values.columns;
  Places places = places_to_replay(out, k);
  for (const Miss& miss : {misses.first, misses.worst}) {
    places.rows.push_back(miss.row);
    places.columns.push_back(miss.column);
  }
  const GemmExcerpt excerpt(backend, inputs, out, claim, places, kLikelySplits);
  GemmCause cause;
  Match closest = Match::none;
  for (const KnownFault& fault : kKnownFaults) {
    const Reproduction found = fault.replay(excerpt);
    if (found.match >= closest) continue;
    closest = found.match;
    cause = {fault.name, found.sentence, found.gain};
    if (closest == Match::exact) break;
  }
  const int64_t block_length = excerpt.gemm().block_length;
  if (closest == Match::none && k > block_length)
    cause.sentence = blocks_that_stand_out(
        {backend, inputs, out, claim, places_to_fit(misses, ceil_div(k, block_length)), {1}});
  return cause;
}

GemmCause find_hidden_cause(Backend& backend, const GemmInputs& inputs, const Matrix& out, const Claim& claim,
                            Accumulate bound) {
  constexpr int64_t kEnoughToFail = 4;
  if (!can_replay(inputs, out)) return {};
  const GemmExcerpt excerpt(backend, inputs, out, claim, places_to_replay(out, inputs.x.values.columns),
                            kLikelySplits);
  for (const KnownFault& fault : kKnownFaults) {
    if (bound == Accumulate::precise && !fault.can_be_tiny) continue;
    const Reproduction found = fault.replay(excerpt);
    if (found.match == Match::exact)
      return {found.witnesses >= kEnoughToFail ? fault.name : "", found.sentence};
  }
  return {};
}

}  // namespace fp8bench
