#include "numerics/judge/mx_scales.hpp"

#include <fmt/format.h>

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/rules.hpp"
#include "numerics/model/slices.hpp"

namespace fp8bench {

OwnedMatrix amax_with_nan(Backend& backend, const Matrix& input, const ScaledMatrix& result,
                          const Claim& claim) {
  if (!claim.is_foreign() || result.scales.type != Element::e8m0) return {};
  return find_amax(backend, input, result.scaling, AmaxKind::keeps_nan);
}

void judge_scale_padding(Verdict& verdict, Backend& backend, const Matrix& scales, const Claim& claim) {
  if (!scales.tiled || verdict.status != Status::pass || bytes_spanned(scales) == scales.size()) return;
  const std::vector<std::uint8_t> bytes = fetch<std::uint8_t>(backend, scales.data, bytes_spanned(scales));
  int64_t wrong = 0;
  for (int64_t row = 0; row < round_up(scales.rows, kScaleTileRows); ++row) {
    for (int64_t column = row < scales.rows ? scales.columns : 0; column < scales.row_stride; ++column)
      wrong += bytes[scales.index_of(row, column)] != 0 ? 1 : 0;
  }
  if (wrong == 0) return;
  const std::string fault = fmt::format("{} bytes in the padding of the tiled scales are not zero", wrong);
  if (!claim.poisoned) return verdict.notes.push_back(fault);
  verdict.accuracy->cause = "scale_padding";
  fail(verdict, fault);
}

}  // namespace fp8bench
