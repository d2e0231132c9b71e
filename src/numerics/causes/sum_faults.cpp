#include <fmt/format.h>

#include <algorithm>

#include "base/core/names.hpp"
#include "numerics/backend/gemm_survey.hpp"
#include "numerics/causes/faults.hpp"

namespace fp8bench {
namespace {

// With fewer outputs to go by, a gain or a rounding may fit by chance.
constexpr int64_t kEnoughOutputs = 8;

// The factor that takes every right value to the result: 1 if that will do. `of_bias`: it covers the bias
// too.
std::optional<double> common_factor(const GemmExcerpt& excerpt, const Outputs& right, bool of_bias) {
  constexpr double kSummingError = 0x1p-9;  // in spreads, of kernels that are not the model
  const Matrix& found = excerpt.found();
  const auto bias_at = [&](int64_t at) {
    return of_bias ? 0 : excerpt.gemm().addend(at / found.columns, at % found.columns);
  };
  double products = 0;
  double squares = 0;
  for (int64_t at = 0; at < found.size(); ++at) {
    const GemmExcerpt::Output& output = excerpt.outputs()[at];
    if (std::isfinite(output.found) != std::isfinite(output.exact)) return {};
    if (output.weight == 0) continue;
    products += (output.found - bias_at(at)) * (right[at] - bias_at(at));
    squares += std::pow(right[at] - bias_at(at), 2);
  }
  const double mean = products / squares;
  double least = -kInfinity;
  double most = kInfinity;
  int64_t witnesses = 0;
  for (int64_t at = 0; at < found.size(); ++at) {
    const GemmExcerpt::Output& output = excerpt.outputs()[at];
    if (!std::isfinite(output.exact)) continue;
    // The gain may come before or after the rounding to the output's type.
    const double before = half_ulp(found.type, static_cast<float>(right[at])) +
                          kSummingError * output.spread + kReorderingError * output.magnitude;
    const double slack = half_ulp(found.type, static_cast<float>(output.found)) + std::fabs(mean) * before;
    const double value = right[at] - bias_at(at);
    const double target = output.found - bias_at(at);
    if (value == 0 && std::fabs(target) > slack) return {};
    if (value == 0) continue;
    least = std::max(least, target / value - slack / std::fabs(value));
    most = std::min(most, target / value + slack / std::fabs(value));
    ++witnesses;
  }
  const auto allows = [&](double factor) { return least <= factor && factor <= most; };
  if (witnesses < kEnoughOutputs || least > most || allows(0)) return {};
  return allows(1) ? 1 : std::clamp(mean, least, most);
}

// Where a kernel keeps only 16 bits.
struct Narrowing {
  const char* words;
  bool part;  // as the tensor core gives it
  bool term;  // a part with its scales
  bool sum;
};

constexpr Narrowing kNarrowings[] = {{"the running sum was kept in", false, false, true},
                                     {"the running sum and its terms were kept in", false, true, true},
                                     {"the running sum and its terms were kept in", true, false, true},
                                     {"partial sums were rounded to", false, true, false},
                                     {"partial sums were rounded to", true, false, false}};

struct NarrowSum {
  Narrowing narrowing;
  Element type;
  int64_t length;    // of a part
  int64_t run = 1;   // so many parts are added in fp32 to give a term
  bool scales_last;  // and not each part
};

double narrow_output(const SmallGemm& gemm, const std::vector<Outputs>& parts, const NarrowSum& how,
                     int64_t at) {
  const int64_t row = at / gemm.window().columns;
  const int64_t column = at % gemm.window().columns;
  const auto cut = [&](bool cuts, float value) { return cuts ? round_to(how.type, value) : value; };
  const auto scale = [&](int64_t k) { return gemm.scale(gemm.x, row, k) * gemm.scale(gemm.w, column, k); };
  float sum = 0;
  float term = 0;
  for (int64_t index = 0; index < std::ssize(parts); ++index) {
    const float part = cut(how.narrowing.part, static_cast<float>(parts[index][at]));
    term += how.scales_last ? part : part * scale(index * how.length);
    if ((index + 1) % how.run != 0 && index + 1 < std::ssize(parts)) continue;
    sum = cut(how.narrowing.sum, sum + cut(how.narrowing.term, term));
    term = 0;
  }
  return (how.scales_last ? sum * scale(0) : sum) + gemm.addend(row, column);
}

// The last bit of an fp32 product, which differs between kernels, now and then decides a rounding. So a few
// outputs may be off by about one rounding.
Reproduction narrow_match(const GemmExcerpt& excerpt, const std::vector<Outputs>& parts,
                          const NarrowSum& how) {
  constexpr int64_t kOutputsPerMiss = 32;
  constexpr double kFewRoundings = 0x1p-5;
  const NarrowSum wide{{}, how.type, how.length, how.run, how.scales_last};
  const auto stored = [&](const NarrowSum& sum, int64_t at) {
    return round_to(excerpt.found().type, static_cast<float>(narrow_output(excerpt.gemm(), parts, sum, at)));
  };
  int64_t misses = 0;
  int64_t explained = 0;
  for (int64_t at = 0; at < excerpt.found().size(); ++at) {
    const GemmExcerpt::Output& output = excerpt.outputs()[at];
    if (!std::isfinite(output.exact)) continue;
    const float replayed = stored(how, at);
    const double slack = kReorderingError * output.magnitude;
    const double distance = replayed == output.found ? 0 : std::fabs(replayed - output.found);
    if (distance <= slack) {
      if (std::fabs(stored(wide, at) - output.found) > slack) ++explained;
    } else if (!(distance <= kFewRoundings * std::max(output.spread, std::fabs(output.exact))) ||
               ++misses * kOutputsPerMiss > excerpt.found().size()) {
      return {};
    }
  }
  if (explained < kEnoughOutputs + 4 * misses) return {};
  return {.match = misses == 0 ? Match::exact : Match::rounding,
          .sentence = fmt::format("{} {}, at every {} of K", how.narrowing.words,
                                  name_of(wide_type_of(how.type)), how.length * how.run),
          .witnesses = explained};
}

// A term is a part, or one of the runs of a split K.
std::vector<NarrowSum> narrow_sums(const SmallGemm& gemm, int64_t length) {
  std::vector<int64_t> runs{1};
  for (const int splits : {2, 3, 4, 8, 16}) {
    const int64_t run = ceil_div(ceil_div(gemm.k(), length), splits);
    if (length == kPromotionLength && run > 1 && run != runs.back()) runs.push_back(run);
  }
  std::vector<NarrowSum> sums;
  for (const int64_t run : runs) {
    for (const Narrowing& narrowing : kNarrowings) {
      for (const Element type : {Element::bf16, Element::fp16}) {
        sums.push_back({narrowing, type, length, run, false});
        if (!gemm.block_scaled) sums.push_back({narrowing, type, length, run, true});
      }
    }
  }
  return sums;
}

// Kernels divide approximately for the ratio of two blocks' scales, which changes a few outputs.
bool is_nearly_rescaled(const GemmExcerpt& excerpt) {
  constexpr double kMostLeft = 0.2;  // of the squared error
  const Outputs& rescaled = excerpt.right_results()[2];
  const auto squared_error = [&](int64_t at, double value) {
    const GemmExcerpt::Output& output = excerpt.outputs()[at];
    const double error = output.found - round_to(excerpt.found().type, static_cast<float>(value));
    return output.weight > 0 ? std::pow(error * output.weight, 2) : 0;
  };
  double before = 0;
  double after = 0;
  for (int64_t at = 0; at < excerpt.found().size(); ++at) {
    before += squared_error(at, excerpt.outputs()[at].exact);
    after += squared_error(at, rescaled[at]);
  }
  return excerpt.found().size() >= 4 * kEnoughOutputs && after < kMostLeft * before;
}

}  // namespace

Reproduction replay_gain(const GemmExcerpt& excerpt) {
  Reproduction first;
  for (const bool of_bias : {true, false}) {
    for (const Outputs& right : excerpt.right_results()) {
      const std::optional<double> factor = common_factor(excerpt, right, of_bias);
      if (factor == 1) return {};  // on data of one sign, right results differ by about a gain
      if (factor && first.match == Match::none)
        first = {Match::bounded, of_bias ? "" : "the product has a gain, and the bias has none", *factor - 1};
    }
  }
  return first;
}

Reproduction replay_narrow_sum(const GemmExcerpt& excerpt) {
  const SmallGemm& gemm = excerpt.gemm();
  Reproduction best;
  // `mma.sync` on Hopper gives very nearly the exact parts.
  for (const std::optional<TensorCore>& core : {std::optional(excerpt.core()), std::optional<TensorCore>()}) {
    for (const int64_t length : {128, 64, 32, 256}) {
      if (gemm.block_scaled && length > gemm.block_length) continue;
      const std::vector<Outputs> parts = gemm.parts(length, core);
      for (const NarrowSum& how : narrow_sums(gemm, length)) {
        if (Reproduction found = narrow_match(excerpt, parts, how); found.match < best.match)
          best = std::move(found);
        if (best.match == Match::exact) return best;
      }
    }
  }
  return best;
}

Reproduction replay_fast_accumulation(const GemmExcerpt& excerpt) {
  if (excerpt.claim().accumulate != Accumulate::precise) return {};
  const auto is_exact = [&](Accumulate accumulate) {
    return judge_excerpt(excerpt, excerpt.gemm(), accumulate).accuracy->match == Match::exact;
  };
  const char* sentence = "the sums never left the tensor core, as with `accumulate` fast";
  if (is_exact(Accumulate::precise)) return {};
  if (is_exact(Accumulate::fast)) return {Match::exact, sentence};
  return excerpt.gemm().block_scaled && is_nearly_rescaled(excerpt) ? Reproduction{Match::rounding, sentence}
                                                                    : Reproduction{};
}

}  // namespace fp8bench
