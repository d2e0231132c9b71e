#include "reference/gemm_judge.hpp"

#include <fmt/format.h>

#include <array>
#include <tuple>

#include "core/names.hpp"
#include "reference/causes/gemm_causes.hpp"
#include "reference/equal_scales.hpp"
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
    begin(out, claim);
    if (!sample_) sample_ = sample_of(expectations_.backend(), expectations_.inputs());
    sample_->observe(results_);

    const Attempt best = best_attempt();
    Verdict verdict = verdict_for(best);
    const Match match = *verdict.accuracy->match;
    if (match > required()) {
      explain_failure(verdict, best);
    } else if (&expectations_.backend() != &host_backend()) {
      fail_by_host_sample(verdict, sample_->compare(best.comparison));
    }
    if (verdict.accuracy->match == Match::bounded) note_bound_width(verdict, best.facts);
    if (verdict.status == Status::pass && match == Match::bounded) look_inside_bound(verdict, best);
    finish(verdict, best);
    return verdict;
  }

  std::optional<Verdict> judge_like(const State& other, const Matrix& out, const GemmClaim& claim) {
    const auto about_order = [](const GemmClaim& of) { return std::tie(of.sm, of.accumulate, of.k_splits); };
    if (!other.exact_as_ || about_order(claim) != about_order(other.claim_)) return {};
    const GemmComparison comparison = model_comparison(Match::exact, *other.exact_as_);
    begin(out, claim);
    const Attempt same = attempt(Match::exact, comparison);
    if (!same.facts.right()) return {};
    Verdict verdict = verdict_for(same);
    finish(verdict, same);
    return verdict;
  }

 private:
  void begin(const Matrix& out, const GemmClaim& claim) {
    claim_ = claim;
    results_ = {out, claim.baseline.value_or(Matrix{}), claim.poisoned};
    exact_as_.reset();
    if (shared_accuracy_) return;
    const GemmInputs& inputs = expectations_.inputs();
    shared_accuracy_ = quantization_cost(expectations_);
    note_lost_weights(*shared_accuracy_, expectations_.backend(), inputs);
    scales_note_ =
        equal_scales_note(expectations_.backend(), {{"x's", inputs.x.scales}, {"w's", inputs.w.scales}});
  }

  Verdict verdict_for(const Attempt& best) {
    Verdict verdict{.accuracy = shared_accuracy_};
    verdict.accuracy->match = best.facts.right() && !errs_too_much(best) ? best.match : Match::none;
    verdict.accuracy->arithmetic = name_of_attempt(best);
    verdict.accuracy->checked = best.facts.checked;
    return verdict;
  }

  void finish(Verdict& verdict, const Attempt& best) {
    Arithmetic taken = best.comparison.arithmetic;
    taken.accumulate = claim_.accumulate.value_or(taken.accumulate);
    judge_errors(verdict, expectations_, results_, taken, claim_.tolerance);
    if (verdict.accuracy->match > claim_.required) report_unchecked_match(verdict);
    if (verdict.status != Status::pass) return;
    if (best.match == Match::exact) exact_as_ = best.comparison.arithmetic;
    if (taken.late_bias) note_late_bias(verdict, best.comparison);
    if (!scales_note_.empty()) verdict.notes.push_back(scales_note_);
  }

  void note_late_bias(Verdict& verdict, GemmComparison comparison) {
    const std::string_view type = name_of(wide_type_of(results_.result.type));
    GemmInputs unbiased = expectations_.inputs();
    unbiased.bias.reset();
    comparison.arithmetic.late_bias = false;
    if (claim_.is_only_chance &&
        Expectations(expectations_.backend(), unbiased).compare(results_, comparison).right()) {
      return leave_undecided(
          verdict,
          fmt::format("undecided: the result has no trace of the bias, which was left out, or else "
                      "added after the rounding to {} and lost. Check with zero-mean data or a larger bias",
                      type));
    }
    verdict.notes.push_back(
        fmt::format("the result is rounded twice: the bias was added after the rounding to {}", type));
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
      return attempt_bound({.test = GemmComparison::Test::near,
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
    const Attempt precise = attempt_bound(bound(Accumulate::precise));
    return precise.facts.right() || !may_be_fast() ? precise : attempt_bound(bound(Accumulate::fast));
  }

  Attempt attempt_bound(GemmComparison comparison) {
    const Attempt usual = attempt(Match::bounded, comparison);
    if (usual.facts.right() || !can_add_bias_late(expectations_.factors(), results_.result.type))
      return usual;
    comparison.arithmetic.late_bias = true;
    const Attempt late = attempt(Match::bounded, comparison);
    return late.facts.right() ? late : usual;
  }

  bool errs_too_much(const Attempt& best) {
    return best.match == Match::bounded && best.comparison.arithmetic.accumulate == Accumulate::fast &&
           !errs_like_model(best.facts, model_errors(Accumulate::fast), core().verified());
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
                           usual_arithmetics(among, expectations_.factors(), results_.result.type));
  }

  // Always from Hopper's model: one that was never compared with hardware must not fail a result.
  const Facts& model_errors(Accumulate accumulate) {
    std::optional<Facts>& errors = model_errors_.at(static_cast<std::size_t>(accumulate));
    if (!errors)
      errors = expectations_.compare({}, {.found = Version::model, .arithmetic = {kHopper, accumulate}});
    return *errors;
  }

  GemmComparison bound(Accumulate accumulate) {
    return {
        .test = GemmComparison::Test::near,
        .arithmetic = {kHopper, accumulate},
        .per_spread = bound_in_spreads(model_errors(accumulate), accumulate, expectations_.factors().k())};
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
    if (!found || found->match != Match::exact) return false;
    Arithmetic twin = found->comparison.arithmetic;
    twin.accumulate = Accumulate::precise;  // the two agree where K is split into single blocks
    return !attempt(Match::exact, model_comparison(Match::exact, twin)).facts.right();
  }

  void look_inside_bound(Verdict& verdict, const Attempt& best) {
    if (sums_fast_after_all()) {
      verdict.accuracy->cause = "fast_accumulation";
      return fail(verdict, "`precise` accumulation is claimed, but every element has the bits of `fast`");
    }
    if (!claim_.is_only_chance || !claim_.diagnoses || !core().verified()) return;
    const GemmCause cause = find_hidden_cause(expectations_.backend(), expectations_.inputs(),
                                              results_.result, claim_, best.comparison.arithmetic.accumulate);
    if (cause.sentence.empty()) return;
    verdict.notes.clear();
    if (cause.name.empty()) {
      return leave_undecided(
          verdict, "undecided: a sample has the bits that it would have if " + cause.sentence +
                       ", but too few outputs can show that. Check with zero-mean data or more outputs");
    }
    verdict.accuracy->cause = cause.name;
    fail(verdict,
         cause.sentence + ": the result is within the bound, but a sample has the bits of that fault");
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
    const GemmCause cause = claim_.diagnoses ? cause_of(failed) : GemmCause{};
    const std::string where = failed.facts.right()
                                  ? describe_excess(failed.facts, cause.gain)
                                  : diagnose(expectations_, results_, failed.comparison, cause.gain);
    fail_match(verdict, required(), where + (claim_.diagnoses ? other_bits() : ""));
    verdict.accuracy->cause = cause.name;
    if (cause.sentence.empty()) return;
    verdict.reason =
        cause.name.empty() ? verdict.reason + "; " + cause.sentence : cause.sentence + ": " + verdict.reason;
  }

  GemmCause cause_of(const Attempt& failed) {
    // Where only the whole error is too large, the narrower bound tells which elements to look at.
    const Facts facts =
        failed.facts.right() ? attempt(Match::bounded, bound(Accumulate::precise)).facts : failed.facts;
    return find_cause(expectations_.backend(), expectations_.inputs(), results_.result, claim_, facts.misses);
  }

  std::string describe_excess(const Facts& facts, double gain) {
    return fmt::format(
        "{}the error is {:.2g} where `fast` sums give {:.2g}, though each element is within their bound",
        gain == 0 ? "" : fmt::format("a constant gain of {:+.3g}%: ", 100 * gain), kernel_error(facts),
        kernel_error(model_errors(Accumulate::fast)));
  }

  // A kernel that computes something else than it claims is a common fault, and worth naming.
  std::string other_bits() {
    if (has_wide_operands()) return "";
    std::vector<Arithmetic> any{{core(), Accumulate::precise}};
    if (!expectations_.factors().block_scaled()) any.push_back({core(), Accumulate::fast});
    const std::optional<Attempt> other = search(any);
    return other && other->match == Match::exact
               ? "; these are the bits of " + other->comparison.arithmetic.name()
               : "";
  }

  Expectations expectations_;
  std::optional<GemmSample> sample_;
  std::optional<Accuracy> shared_accuracy_;
  std::string scales_note_;
  std::array<std::optional<Facts>, 2> model_errors_;  // by Accumulate
  // Of the result being judged.
  GemmClaim claim_;
  GemmResults results_;
  std::optional<Arithmetic> exact_as_;  // if it has passed as `exact`
};

GemmJudge::GemmJudge(Backend& backend, const GemmInputs& inputs)
    : state_(std::make_unique<State>(backend, inputs)) {}
GemmJudge::GemmJudge(GemmJudge&&) noexcept = default;
GemmJudge& GemmJudge::operator=(GemmJudge&&) noexcept = default;
GemmJudge::~GemmJudge() = default;

Verdict GemmJudge::judge(const Matrix& out, const GemmClaim& claim) { return state_->judge(out, claim); }

std::optional<Verdict> GemmJudge::judge_like(const GemmJudge& other, const Matrix& out,
                                             const GemmClaim& claim) {
  return state_->judge_like(*other.state_, out, claim);
}

std::string Arithmetic::name() const {
  return fmt::format("sm{}-{}{}{}{}", core.sm, name_of(accumulate),
                     k_splits > 1 ? fmt::format("-split{}", k_splits) : "", late_bias ? "-late-bias" : "",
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
