#include <fmt/format.h>

#include "numerics/causes/faults.hpp"

namespace fp8bench {
namespace {

// The stretches of K that kernels load at once.
constexpr int64_t kTileLengths[] = {16, 32, 64, 128, 256};

// The length of K whose exact product is nearest to the result.
int64_t likeliest_length(const GemmExcerpt& excerpt) {
  const SmallGemm& gemm = excerpt.gemm();
  const Window window = gemm.window();
  Outputs errors;
  for (const GemmExcerpt::Output& output : excerpt.outputs()) errors.push_back(output.error());
  std::vector<double> w(window.columns);
  std::pair best{kInfinity, gemm.k()};
  for (int64_t k = gemm.k() - 1; k > 0; --k) {
    for (int64_t column = 0; column < window.columns; ++column)
      w[column] = static_cast<double>(gemm.w.values.at(column, k)) * gemm.scale(gemm.w, column, k);
    double squares = 0;
    for (int64_t row = 0; row < window.rows; ++row) {
      const double x = static_cast<double>(gemm.x.values.at(row, k)) * gemm.scale(gemm.x, row, k);
      for (int64_t column = 0; column < window.columns; ++column) {
        const int64_t at = window.index(row, column);
        if (const double weight = excerpt.outputs()[at].weight; weight > 0)
          errors[at] += x * w[column] * weight;
        squares += errors[at] * errors[at];
      }
    }
    if (squares < best.first) best = {squares, k};
  }
  return best.second;
}

SmallGemm with_length(SmallGemm gemm, int64_t k) {
  gemm.x.values.columns = gemm.w.values.columns = k;
  return gemm;
}

Reproduction replay_without(const GemmExcerpt& excerpt, std::optional<Matrix> SmallGemm::*addend,
                            const char* sentence) {
  SmallGemm gemm = excerpt.gemm();
  (gemm.*addend).reset();
  Reproduction found = replay(excerpt, {{sentence, gemm}});
  // A small addend is also lost where it is added after the rounding, which is no fault.
  const Matrix& out = excerpt.found();
  int64_t would_show = 0;
  for (int64_t at = 0; at < out.size(); ++at) {
    const int64_t row = at / out.columns, column = at % out.columns;
    const float value = out.at(row, column),
                missing = excerpt.gemm().addend(row, column) - gemm.addend(row, column);
    if (std::isfinite(value) && round_to(out.type, value + missing) != value) ++would_show;
  }
  found.witnesses = std::min(found.witnesses, would_show);
  return found;
}

}  // namespace

Reproduction replay_missing_bias(const GemmExcerpt& excerpt) {
  return replay_without(excerpt, &SmallGemm::bias, "the bias was left out");
}

Reproduction replay_overwritten_c(const GemmExcerpt& excerpt) {
  return replay_without(excerpt, &SmallGemm::c, "`c` was overwritten, and not added to");
}

Reproduction replay_second_addition(const GemmExcerpt& excerpt) {
  if (!excerpt.gemm().c) return {};
  Guess guess{"the product was added to `c` twice", excerpt.gemm()};
  for (float& scale : guess.gemm.x.scales) scale *= 2;
  return replay(excerpt, {guess});
}

Reproduction replay_other_format(const GemmExcerpt& excerpt) {
  std::vector<Guess> guesses;
  for (const auto& [operand, name] : {std::pair{&SmallGemm::x, "x"}, {&SmallGemm::w, "w"}}) {
    SmallGemm gemm = excerpt.gemm();
    Element& type = (gemm.*operand).values.type;
    const bool is_e5m2 = type == Element::e5m2;
    type = is_e5m2 ? Element::e4m3 : Element::e5m2;
    guesses.push_back({fmt::format("{} is {}, but its bytes were read as {}", name, is_e5m2 ? "e5m2" : "e4m3",
                                   is_e5m2 ? "e4m3" : "e5m2"),
                       gemm});
  }
  return replay(excerpt, guesses);
}

Reproduction replay_dropped_tail(const GemmExcerpt& excerpt) {
  const int64_t k = excerpt.gemm().k();
  // `fast` sums can be too far from exact ones to show the length, so the usual ones are tried as well.
  std::vector<int64_t> lengths{likeliest_length(excerpt), k - 1};
  for (const int64_t tile : kTileLengths) lengths.push_back((k - 1) / tile * tile);
  std::erase(lengths, 0);
  std::vector<Guess> guesses;
  guesses.reserve(lengths.size());
  for (const int64_t length : lengths) {
    guesses.push_back({length == k - 1 ? "the last element of K was left out"
                                       : fmt::format("the last {} elements of K were left out", k - length),
                       with_length(excerpt.gemm(), length)});
  }
  return replay(excerpt, guesses);
}

Reproduction replay_unmasked_tail(const GemmExcerpt& excerpt) {
  SmallGemm gemm = excerpt.gemm();
  gemm.x.values.rows = excerpt.x().rows_with_overrun;
  gemm.w.values.rows = excerpt.w().rows_with_overrun;
  std::vector<Guess> guesses;
  for (const int64_t tile : kTileLengths) {
    const int64_t length = round_up(gemm.k(), tile);
    const bool has_scales = !gemm.block_scaled || length <= gemm.scale_blocks * gemm.block_length;
    const int64_t extra = length - gemm.k();
    if (extra == 0 || extra > std::min(excerpt.x().overrun, excerpt.w().overrun) || !has_scales) continue;
    guesses.push_back(
        {fmt::format("the end of K is not masked: each row was read on to a length of {}", length),
         with_length(gemm, length)});
  }
  return replay(excerpt, guesses);
}

}  // namespace fp8bench
