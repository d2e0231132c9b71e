#include "reference/gemm_judge.hpp"

#include <fmt/format.h>

#include <array>

#include "core/names.hpp"
#include "reference/gemm_errors.hpp"
#include "reference/gemm_search.hpp"
#include "reference/rules.hpp"

namespace fp8bench {
namespace {

constexpr TensorCore kHopper;

// 64 outputs or so, with the first and last rows and columns among them.
GemmSample sample_of(Backend& backend, GemmInputs inputs) {
  constexpr int64_t kSide = 8;
  inputs.wide_x.reset();
  inputs.wide_w.reset();
  const int64_t m = inputs.x.values.rows;
  const int64_t n = inputs.w.values.rows;
  return {backend, inputs, Lattice::over(m, n < kSide ? 3 * kSide : kSide),
          Lattice::over(n, m < kSide ? 3 * kSide : kSide)};
}

}  // namespace

class GemmJudge::State {
 public:
  State(Backend& backend, const GemmInputs& inputs) : expectations_(backend, inputs) {}

  Verdict judge(const Matrix& out, const GemmClaim& claim) {
    if (!sample_) prepare();
    claim_ = claim;
    results_ = {out, claim.baseline.value_or(Matrix{}), claim.poisoned};
    sample_->observe(results_);

    const Attempt best = best_attempt();
    Verdict verdict{.accuracy = shared_accuracy_};
    Accuracy& accuracy = *verdict.accuracy;
    accuracy.match = best.facts.right() ? best.match : Match::none;
    accuracy.arithmetic = name_of_attempt(best);
    accuracy.checked = best.facts.checked;
    if (*accuracy.match > required()) {
      explain_failure(verdict, best);
    } else if (&expectations_.backend() != &host_backend()) {
      fail_by_host_sample(verdict, sample_->compare(best.comparison));
    }
    if (accuracy.match == Match::bounded) note_bound_width(verdict, best.facts);
    judge_errors(verdict, expectations_, results_,
                 claim.accumulate.value_or(best.comparison.arithmetic.accumulate), claim.tolerance);
    if (verdict.status == Status::pass && accuracy.match == Match::bounded && sums_fast_after_all()) {
      accuracy.cause = "fast_accumulation";
      fail(verdict, "`precise` accumulation is claimed, but every element has the bits of `fast`");
    }
    if (accuracy.match > claim.required) report_unchecked_match(verdict);
    return verdict;
  }

 private:
  void prepare() {
    shared_accuracy_ = quantization_cost(expectations_);
    note_lost_weights(shared_accuracy_, expectations_.backend(), expectations_.inputs());
    sample_ = sample_of(expectations_.backend(), expectations_.inputs());
  }

  [[nodiscard]] bool has_wide_operands() const { return is_wide(expectations_.inputs().x.values.type); }
  [[nodiscard]] TensorCore core() const { return tensor_core_of(claim_.sm.value_or(kHopper.sm)); }
  [[nodiscard]] Match required() const {
    return core().verified() && !has_wide_operands() ? std::min(claim_.required, Match::bounded)
                                                     : Match::bounded;
  }
  [[nodiscard]] bool may_be_fast() const {
    return claim_.accumulate != Accumulate::precise && !expectations_.factors().block_scaled();
  }
  [[nodiscard]] Arithmetic declared() const {
    const bool fast = claim_.accumulate == Accumulate::fast && may_be_fast();
    return {core(), fast ? Accumulate::fast : Accumulate::precise, std::max(claim_.k_splits.value_or(1), 1)};
  }

  Attempt attempt(Match match, const GemmComparison& comparison) {
    return {match, comparison, expectations_.compare(results_, comparison)};
  }

  // The strictest test that the result passes, or the last one that it fails.
  Attempt best_attempt() {
    if (has_wide_operands()) {
      return attempt(Match::bounded,
                     {.test = GemmComparison::Test::near,
                      .per_magnitude = wide_bound_in_magnitudes(expectations_.factors().k())});
    }
    if (claim_.k_splits) {
      // With a declared order, another order's bits are no better than `rounding`, so nothing is searched
      // for.
      for (const Match level : {Match::exact, Match::rounding}) {
        const Attempt as_declared = attempt(level, model_comparison(level, declared()));
        if (as_declared.facts.right()) return as_declared;
      }
    } else if (auto found = search(families())) {
      return *found;
    }
    const Attempt precise = attempt(Match::bounded, bound(Accumulate::precise));
    return precise.facts.right() || !may_be_fast() ? precise
                                                   : attempt(Match::bounded, bound(Accumulate::fast));
  }

  // The claimed accumulation comes first. A `fast` claim is also met by `precise` sums, but not the reverse.
  [[nodiscard]] std::vector<Arithmetic> families() const {
    std::vector<Arithmetic> found{{core(), declared().accumulate}};
    if (may_be_fast()) {
      found.push_back(
          {core(), claim_.accumulate == Accumulate::fast ? Accumulate::precise : Accumulate::fast});
    }
    return found;
  }

  std::optional<Attempt> search(const std::vector<Arithmetic>& among) {
    return find_arithmetic(expectations_, *sample_, results_,
                           usual_arithmetics(among, expectations_.factors()));
  }

  // Always from Hopper's model: one that was never compared with hardware must not fail a result.
  GemmComparison bound(Accumulate accumulate) {
    const Arithmetic model{kHopper, accumulate};
    std::optional<double>& spreads = bounds_in_spreads_.at(static_cast<std::size_t>(accumulate));
    if (!spreads) {
      spreads = bound_in_spreads(expectations_.compare({}, {.found = Version::model, .arithmetic = model}),
                                 accumulate, expectations_.factors().k());
    }
    return {.test = GemmComparison::Test::near, .arithmetic = model, .per_spread = *spreads};
  }

  [[nodiscard]] std::string name_of_attempt(const Attempt& best) const {
    if (has_wide_operands()) return "fp32 bound";
    return best.comparison.arithmetic.name() + (best.match == Match::bounded ? " bound" : "");
  }

  // A 16-bit output can hide `fast` sums inside the bound for `precise` ones, but their bits give them away.
  bool sums_fast_after_all() {
    constexpr int64_t kTooManyForChance = 256;
    if (!claim_.is_foreign || claim_.accumulate != Accumulate::precise || has_wide_operands() ||
        expectations_.factors().block_scaled() || results_.result.size() < kTooManyForChance) {
      return false;
    }
    const std::optional<Attempt> found = search({{core(), Accumulate::fast}});
    return found && found->match == Match::exact;
  }

  // Only a verified model can fail a result that is within the bound.
  void report_unchecked_match(Verdict& verdict) const {
    if (verdict.status != Status::pass) return;
    if (has_wide_operands()) {
      verdict.notes.push_back(fmt::format("`{}` was not required of it: the model predicts FP8 products only",
                                          name_of(claim_.required)));
      return;
    }
    leave_undecided(
        verdict,
        fmt::format("undecided: `{}` is required and the match is `{}`, but the model of sm_{} is "
                    "unverified, so the model may be what is off. Only `bounded` can be checked there",
                    name_of(claim_.required), name_of(*verdict.accuracy->match), core().sm));
  }

  void explain_failure(Verdict& verdict, const Attempt& best) {
    const Attempt failed =
        required() == Match::bounded ? best : attempt(required(), model_comparison(required(), declared()));
    verdict.accuracy->mismatches = failed.facts.misses.count;
    std::string reason = diagnose(expectations_, results_, failed.comparison);
    // A kernel that computes something else than it claims is a common fault, and worth naming.
    if (!has_wide_operands()) {
      std::vector<Arithmetic> any{{core(), Accumulate::precise}};
      if (!expectations_.factors().block_scaled()) any.push_back({core(), Accumulate::fast});
      if (const auto other = search(any); other && other->match == Match::exact) {
        reason += fmt::format("; these are the bits of {}", other->comparison.arithmetic.name());
      }
    }
    fail_match(verdict, required(), reason);
  }

  Expectations expectations_;
  std::optional<GemmSample> sample_;
  Accuracy shared_accuracy_;
  std::array<std::optional<double>, 2> bounds_in_spreads_;  // by Accumulate
  // Of the result being judged.
  GemmClaim claim_;
  GemmResults results_;
};

GemmJudge::GemmJudge(Backend& backend, const GemmInputs& inputs)
    : state_(std::make_unique<State>(backend, inputs)) {}
GemmJudge::GemmJudge(GemmJudge&&) noexcept = default;
GemmJudge& GemmJudge::operator=(GemmJudge&&) noexcept = default;
GemmJudge::~GemmJudge() = default;

Verdict GemmJudge::judge(const Matrix& out, const GemmClaim& claim) { return state_->judge(out, claim); }

std::string Arithmetic::name() const {
  return fmt::format("sm{}-{}{}{}", core.sm, name_of(accumulate),
                     k_splits > 1 ? fmt::format("-split{}", k_splits) : "",
                     core.verified() ? "" : " (unverified)");
}

GemmInputs gemm_inputs(const GemmProblem& problem, const GemmBuffers& buffers) {
  GemmInputs inputs{scaled_matrix({.rows = problem.m,
                                   .columns = problem.k,
                                   .format = problem.x_format,
                                   .granularity = problem.x_granularity,
                                   .scale_strides = problem.x_scale_strides(),
                                   .fp8_stride = problem.x_stride},
                                  buffers.x, buffers.x_scales),
                    scaled_matrix({.rows = problem.n,
                                   .columns = problem.k,
                                   .format = problem.w_format,
                                   .granularity = problem.w_granularity,
                                   .scale_strides = problem.w_scale_strides(),
                                   .fp8_stride = problem.w_stride},
                                  buffers.w, buffers.w_scales)};
  if (problem.bias) inputs.bias = bias_matrix(problem, buffers.bias);
  return inputs;
}

GemmClaim gemm_claim(const Case& spec, int sm, std::optional<GemmArithmetic> declared) {
  GemmClaim claim{.sm = sm, .accumulate = spec.accumulate, .poisoned = true, .tolerance = spec.tolerance};
  if (declared && declared->wgmma && tensor_core_of(sm).verified()) {
    claim.k_splits = declared->k_splits;
    claim.required = Match::exact;
  }
  return claim;
}

bool is_right_on_sample(const GemmInputs& inputs, const Matrix& out, GemmClaim claim) {
  constexpr int64_t kSide = 24;
  GemmSample sample(host_backend(), inputs, Lattice::over(out.rows, kSide),
                    Lattice::over(out.columns, kSide));
  sample.observe({out});
  claim.diagnoses = false;
  const Verdict verdict =
      GemmJudge(host_backend(), sample.expectations().inputs()).judge(sample.result(), claim);
  return verdict.status == Status::pass && !is_weak(verdict);
}

void model_gemm(Backend& backend, const GemmInputs& inputs, Accumulate accumulate, int k_splits,
                const Matrix& out) {
  Expectations(backend, inputs).write_model({kHopper, accumulate, k_splits}, out);
}

}  // namespace fp8bench
