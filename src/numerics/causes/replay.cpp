#include "numerics/causes/replay.hpp"

#include <algorithm>
#include <set>

#include "numerics/judge/expectations.hpp"

namespace fp8bench {
namespace {

// A bound shows a fault only if that changes this many outputs. Bits do with fewer.
constexpr int64_t kEnoughForBound = 8;
constexpr int64_t kEnoughForBits = 2;

struct Prospect {
  const Guess* guess = nullptr;
  double share_left = 0;  // of the squared error
  bool comes_near = false;
  int64_t changed = 0;   // outputs that the fault shows in
  int64_t distinct = 0;  // values among them, since equal outputs are one piece of evidence
};

Matrix found_for(const GemmExcerpt& excerpt, const SmallGemm& gemm) {
  Matrix found = excerpt.found();
  found.rows = gemm.window().rows;
  found.columns = gemm.window().columns;
  return found;
}

Prospect weigh(const GemmExcerpt& excerpt, const Guess& guess) {
  constexpr double kRightError = 0x1p-5;  // at most, from the nearest of the right results
  const Window window = guess.gemm.window();
  const Outputs faulty = excerpt.exact_product(guess.gemm);
  const std::vector<Outputs>& rights = excerpt.right_results();
  std::vector<double> before(rights.size());
  std::vector<double> after(rights.size());
  Prospect prospect{&guess};
  std::set<double> values;
  double usual_squares = 0;
  for (int64_t place = 0; place < window.size(); ++place) {
    const int64_t at = place / window.columns * excerpt.found().columns + place % window.columns;
    const GemmExcerpt::Output& output = excerpt.outputs()[at];
    if (output.weight == 0) continue;
    usual_squares += std::pow(kRightError * std::max(std::fabs(output.found) * output.weight, 1.0), 2);
    const auto stored = [&](double value) {
      return round_to(excerpt.found().type, static_cast<float>(value));
    };
    if (stored(faulty[place]) != stored(output.exact)) {
      ++prospect.changed;
      values.insert(output.exact);
    }
    for (std::size_t right = 0; right < rights.size(); ++right) {
      const double error = output.found - rights[right][at];
      before[right] += std::pow(error * output.weight, 2);
      after[right] += std::pow((error - (faulty[place] - output.exact)) * output.weight, 2);
    }
  }
  prospect.distinct = std::ssize(values);
  const double left = *std::min_element(after.begin(), after.end());
  prospect.share_left = left / *std::min_element(before.begin(), before.end());
  // A fault that is smaller than the rounding can seem to add a little to the error.
  prospect.comes_near = prospect.share_left < (left <= usual_squares ? 1.1 : 0.1);
  return prospect;
}

// As good as bits, for the kernels whose sums are as good as fp32's.
bool is_exact_product(const GemmExcerpt& excerpt, const SmallGemm& gemm) {
  return Expectations(host_backend(), gemm.inputs())
      .compare({found_for(excerpt, gemm)}, {.test = GemmComparison::Test::near})
      .right();
}

// A kernel with a fault may well sum in `fast` too, whatever is claimed, but only its bits can show that.
Match match_of(const GemmExcerpt& excerpt, const SmallGemm& gemm) {
  if (is_exact_product(excerpt, gemm)) return Match::exact;
  const std::optional<Accumulate> claimed = excerpt.claim().accumulate;
  const Verdict verdict = judge_excerpt(excerpt, gemm, claimed);
  const Match match = verdict.accuracy->bound_width >= kWeakGain ? Match::none : *verdict.accuracy->match;
  const bool may_be_fast = match != Match::exact && claimed == Accumulate::precise;
  return may_be_fast && judge_excerpt(excerpt, gemm, Accumulate::fast).accuracy->match == Match::exact
             ? Match::exact
             : match;
}

bool is_alike(const SmallGemm& a, const SmallGemm& b) {
  return a.window() == b.window() && a.k() == b.k() && a.bias.has_value() == b.bias.has_value() &&
         a.c.has_value() == b.c.has_value() && a.has_formats_of(b) && a.x.scales == b.x.scales &&
         a.w.scales == b.w.scales;
}

std::vector<Prospect> best_prospects(const GemmExcerpt& excerpt, const std::vector<Guess>& guesses) {
  constexpr std::size_t kMostJudged = 3;
  std::vector<Prospect> prospects;
  for (auto guess = guesses.begin(); guess != guesses.end(); ++guess) {
    const auto repeats = [&](const Guess& earlier) { return is_alike(earlier.gemm, guess->gemm); };
    if (is_alike(guess->gemm, excerpt.gemm()) || std::any_of(guesses.begin(), guess, repeats)) continue;
    const Prospect prospect = weigh(excerpt, *guess);
    if (prospect.comes_near && prospect.changed >= kEnoughForBits) prospects.push_back(prospect);
  }
  std::stable_sort(prospects.begin(), prospects.end(),
                   [](const Prospect& a, const Prospect& b) { return a.share_left < b.share_left; });
  prospects.resize(std::min(prospects.size(), kMostJudged));
  return prospects;
}

}  // namespace

Verdict judge_excerpt(const GemmExcerpt& excerpt, const SmallGemm& gemm,
                      std::optional<Accumulate> accumulate) {
  return GemmJudge(host_backend(), gemm.inputs())
      .judge(found_for(excerpt, gemm),
             {.core = excerpt.core(), .accumulate = accumulate, .diagnoses = false});
}

Reproduction replay(const GemmExcerpt& excerpt, const std::vector<Guess>& guesses) {
  Reproduction best;
  for (const auto& [guess, share_left, comes_near, changed, distinct] : best_prospects(excerpt, guesses)) {
    const Match match = match_of(excerpt, guess->gemm);
    const bool is_thin = changed < kEnoughForBound;
    if (match >= best.match || ((guess->needs_bits || is_thin) && match != Match::exact)) continue;
    SmallGemm truth = excerpt.gemm();
    truth.x.values.rows = guess->gemm.x.values.rows;
    truth.w.values.rows = guess->gemm.w.values.rows;
    if (match >= match_of(excerpt, truth)) continue;
    best = {.match = match, .sentence = guess->sentence, .witnesses = distinct};
    if (match == Match::exact) break;
  }
  return best;
}

}  // namespace fp8bench
